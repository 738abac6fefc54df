add_executable(heddle-example example.c)
target_link_libraries(heddle-example PRIVATE OpenCL::OpenCL)
add_dependencies(heddle-example heddle)

if(HEDDLE_TESTS)
  add_test(NAME example COMMAND heddle-example)
  set_tests_properties(example PROPERTIES TIMEOUT 120
                       ENVIRONMENT "OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors;HEDDLE_CACHE=0")

  add_test(NAME example_installed
           COMMAND ${CMAKE_COMMAND} -D build=${PROJECT_BINARY_DIR} -D libdir=${CMAKE_INSTALL_LIBDIR}
                   -D example=$<TARGET_FILE:heddle-example> -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.cmake)
  set_tests_properties(example_installed PROPERTIES TIMEOUT 120 ENVIRONMENT HEDDLE_CACHE=0)
endif()
