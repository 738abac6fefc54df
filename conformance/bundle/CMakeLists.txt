# The target heddle_gpu_bundle makes build/heddle-gpu-bundle. See docs/gpu.md.
find_path(MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
add_executable(heddle_bundle_front EXCLUDE_FROM_ALL main.cpp)
target_include_directories(heddle_bundle_front SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(heddle_bundle_front PRIVATE libminizip.a libz.a)
target_link_options(heddle_bundle_front PRIVATE -static-libstdc++ -static-libgcc -s)
set_target_properties(heddle_bundle_front PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(bundle ${PROJECT_BINARY_DIR}/heddle-gpu-bundle)
add_custom_command(OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -D bundle=${bundle} -D strip=${CMAKE_STRIP} -D front=$<TARGET_FILE:heddle_bundle_front>
          -D "programs=$<TARGET_FILE:heddle-example>;$<TARGET_FILE:heddle-conformance>"
          -D "modules=$<TARGET_FILE:heddle>;$<TARGET_FILE:heddle_compiler>" -P ${CMAKE_CURRENT_SOURCE_DIR}/pack.cmake
  DEPENDS heddle_bundle_front heddle-example heddle-conformance heddle heddle_compiler pack.cmake
  VERBATIM)
add_custom_target(heddle_gpu_bundle DEPENDS ${bundle})

# bundle_test(NAME LAST-LINE SETTING): runs the bundle on the stand-in driver.
function(bundle_test name last_line setting)
  add_test(NAME bundle_${name} COMMAND ${bundle} --gtest_filter=Barriers.*)
  set_tests_properties(bundle_${name} PROPERTIES FIXTURES_REQUIRED bundle TIMEOUT 600
                       ENVIRONMENT "${standin};${setting}" PASS_REGULAR_EXPRESSION "\n${last_line}[^\n]*\n$")
endfunction()

if(NOT HEDDLE_SANITIZE)
  add_test(NAME bundle_pack COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target heddle_gpu_bundle)
  set_tests_properties(bundle_pack PROPERTIES FIXTURES_SETUP bundle RUN_SERIAL ON)
  bundle_test(passes "PASSED" STANDIN_GPUS=1)
  bundle_test(needs_a_gpu "FAILED: no kernel ran on a GPU" STANDIN_GPUS=0)
  bundle_test(sees_driver_errors "FAILED: the driver reported an error" STANDIN_FAIL=cuModuleLoadDataEx:6:218)
endif()
