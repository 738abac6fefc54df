# The target heddle_gpu_bundle makes build/heddle-gpu-bundle. See docs/gpu.md.
find_path(MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
add_executable(heddle_bundle_front EXCLUDE_FROM_ALL host.cpp main.cpp)
target_include_directories(heddle_bundle_front SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(heddle_bundle_front PRIVATE libminizip.a libz.a)
target_link_options(heddle_bundle_front PRIVATE -static-libstdc++ -static-libgcc -s)
set_target_properties(heddle_bundle_front PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(bundle ${PROJECT_BINARY_DIR}/heddle-gpu-bundle)
get_target_property(cuda_kernels heddle_cuda_kernels PTX)
get_target_property(workloads heddle_cuda_kernels WORKLOADS)
file(GLOB example_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cl)
set(programs heddle-example heddle-conformance heddle-race)
list(TRANSFORM programs REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE program_files)
list(TRANSFORM task_examples REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE example_files)
add_custom_command(OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -D bundle=${bundle} -D strip=${CMAKE_STRIP} -D front=$<TARGET_FILE:heddle_bundle_front>
          -D "programs=${program_files}" -D "examples=${example_files}" -D "workloads=${workloads}"
          -D "files=${cuda_kernels};${example_sources}"
          -D "modules=$<TARGET_FILE:heddle>;$<TARGET_FILE:heddle_compiler>" -P ${CMAKE_CURRENT_SOURCE_DIR}/pack.cmake
  DEPENDS heddle_bundle_front ${programs} ${task_examples} heddle heddle_compiler heddle_cuda_kernels ${cuda_kernels}
          pack.cmake
  VERBATIM)
add_custom_target(heddle_gpu_bundle DEPENDS ${bundle})

set(standin LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin)

# bundle_test(NAME ENDING SETTING [OPTION...]): runs the bundle on the stand-in driver, whose times mean nothing.
function(bundle_test name ending setting)
  add_test(NAME bundle_${name} COMMAND ${bundle} --gtest_filter=GroupFunctions.* --workload=tree-sum --scale=0.125 ${ARGN})
  set_tests_properties(bundle_${name} PROPERTIES FIXTURES_REQUIRED bundle TIMEOUT 600 PASS_REGULAR_EXPRESSION "${ending}\n$"
                       ENVIRONMENT "${standin};PATH=${CMAKE_CURRENT_SOURCE_DIR}/mock:/usr/bin:/bin;${setting}")
endfunction()

if(NOT HEDDLE_SANITIZE)
  add_test(NAME bundle_pack COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target heddle_gpu_bundle)
  set_tests_properties(bundle_pack PROPERTIES FIXTURES_SETUP bundle RUN_SERIAL ON)
  bundle_test(passes "sanitizer +passed\nrace +passed: [^\n]*CUDA[^\n]*\nPASSED[^\n]*" STANDIN_GPUS=1 --target=0)
  bundle_test(reads_whole_numbers "FAILED: --target=0,5 is not a number[^\n]*" STANDIN_GPUS=1 --target=0,5)
  bundle_test(needs_a_gpu "FAILED: no kernel ran on a GPU[^\n]*" STANDIN_GPUS=0)
  bundle_test(sees_each_failure
              "conformance +FAILED: the driver[^\n]*\ncompute-sanitizer +FAILED: it found[^\n]*\nrace +FAILED: a mean[^\n]*\nFAILED"
              "STANDIN_FAIL=cuLibraryLoadData:6:218;MOCK_FINDS_AN_ERROR=1" --target=1000)

  # The CUDA peer's PTX claims an older version than nvcc gave it.
  find_program(PTXAS ptxas HINTS ${CUDAToolkit_BIN_DIR})
  add_test(NAME bundle_cuda_kernels COMMAND ${PTXAS} --gpu-name sm_75 -O0 --output-file /dev/null ${cuda_kernels})
  set_tests_properties(bundle_cuda_kernels PROPERTIES FIXTURES_REQUIRED bundle)
endif()
