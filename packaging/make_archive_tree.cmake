# Runs on the archive's files before they are packed.
include(${CMAKE_CURRENT_LIST_DIR}/make_relocatable.cmake)
heddle_make_relocatable("${CPACK_TEMPORARY_DIRECTORY}" "${CPACK_TEMPORARY_DIRECTORY}/${CPACK_HEDDLE_LIBDIR}")
