add_library(heddle_platform STATIC devices.cpp hardware.cpp platform.cpp)
target_link_libraries(heddle_platform PUBLIC heddle_commands
                      PRIVATE heddle_cpu heddle_cluster_policies heddle_cuda)

if(HEDDLE_TESTS)
  heddle_test(platform_test SOURCES memory_work_test.cpp LIBRARIES heddle_platform
              ENVIRONMENT HEDDLE_DEVICES=cpu HEDDLE_TILE=always)
endif()
if(TARGET heddle_standin)
  set(on_standin LD_LIBRARY_PATH=$<TARGET_FILE_DIR:heddle_standin>)
  add_test(NAME platform_test_on_standin COMMAND platform_test)
  set_tests_properties(platform_test_on_standin PROPERTIES TIMEOUT 600
                       ENVIRONMENT "${on_standin};HEDDLE_DEVICES=cuda;HEDDLE_CACHE=0")

  heddle_test(launch_test SOURCES launch_test.cpp lean_test.cpp placement_test.cpp LIBRARIES heddle_platform
              ENVIRONMENT ${on_standin} HEDDLE_CACHE=0)
  target_compile_options(launch_test PRIVATE -fno-sanitize=function) # As for heddle_cuda.
  # The compiler's library is found beside the program.
  set_target_properties(launch_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(launch_test heddle_compiler heddle_standin)
endif()
