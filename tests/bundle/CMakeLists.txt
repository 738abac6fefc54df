# The target heddle_gpu_bundle makes build/heddle-gpu-bundle. See docs/gpu.md.
find_path(MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(heddle_bundle_front EXCLUDE_FROM_ALL archive.cpp checks.cpp driver.cpp main.cpp options.cpp plan.cpp
               process.cpp race.cpp report.cpp step_run.cpp)
target_compile_options(heddle_bundle_front PRIVATE -O0)
target_include_directories(heddle_bundle_front SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(heddle_bundle_front PRIVATE libminizip.a libz.a CLI11::CLI11 fmt::fmt-header-only
                      nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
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
          ${workloads} pack.cmake
  VERBATIM)
add_custom_target(heddle_gpu_bundle DEPENDS ${bundle})

heddle_test(bundle_process_test SOURCES process.cpp process_test.cpp)

if(NOT HEDDLE_SANITIZE)
  add_test(NAME bundle_pack COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target heddle_gpu_bundle)
  set_tests_properties(bundle_pack PROPERTIES FIXTURES_SETUP bundle RUN_SERIAL ON)
  find_library(POCL NAMES libpocl.so.2)
  foreach(case IN ITEMS passes names_bad_input needs_a_gpu sees_each_failure races_opencl_if_it_works
                        places_by_default_with_a_containers_driver
                        ends_a_step_that_runs_out_of_time keeps_the_rows_of_an_unfinished_race)
    add_test(NAME bundle_${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/bundle_test.sh ${case} ${bundle}
                                         ${PROJECT_BINARY_DIR}/standin ${POCL})
    set_tests_properties(bundle_${case} PROPERTIES FIXTURES_REQUIRED bundle TIMEOUT 600 SKIP_RETURN_CODE 77)
  endforeach()

  # The CUDA peer's PTX claims an older version than nvcc gave it.
  find_program(PTXAS ptxas HINTS ${CUDAToolkit_BIN_DIR})
  add_test(NAME bundle_cuda_kernels COMMAND ${PTXAS} --gpu-name sm_75 -O0 --output-file /dev/null ${cuda_kernels})
  set_tests_properties(bundle_cuda_kernels PROPERTIES FIXTURES_REQUIRED bundle)
endif()
