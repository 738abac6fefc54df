# CPack reads this once for each kind of package.
if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_SET_DESTDIR ON) # The vendors file lies outside the prefix, and names the library's final path.
  set(CPACK_INSTALL_PREFIX /usr)
else()
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/make_archive_tree.cmake)
endif()
