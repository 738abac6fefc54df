add_executable(heddle-race agreement.cpp cores.cpp opencl.cpp platform_process.cpp race.cpp results.cpp runner.cpp
               sizes.cpp workload.cpp)
# It brings no libstdc++ into a platform's process, since Intel's runtime needs a later one than the system may have.
target_link_libraries(heddle-race PRIVATE OpenCL::OpenCL fmt::fmt-header-only)
if(NOT HEDDLE_SANITIZE)
  target_link_options(heddle-race PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_source_files_properties(results.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(heddle-scaling scaling.cpp)
target_link_libraries(heddle-scaling PRIVATE OpenCL::OpenCL fmt::fmt)

# The target heddle_cuda_kernels makes the file that heddle-race's --cuda takes.
if(CUDAToolkit_FOUND)
  target_sources(heddle-race PRIVATE cuda/contestant.cpp)
  target_compile_definitions(heddle-race PRIVATE HEDDLE_WITH_CUDA=1)
  target_include_directories(heddle-race SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(heddle-race PRIVATE ${CMAKE_DL_LIBS})

  file(GLOB workloads CONFIGURE_DEPENDS workloads/kernels/*.cl workloads/replays/*.cl workloads/transfers/*.cl)
  foreach(name IN ITEMS independent-chains launch-stream round-trip small-steps)
    list(APPEND workloads ${CMAKE_CURRENT_SOURCE_DIR}/workloads/queues/${name}.cl)
  endforeach()
  set(ptx ${CMAKE_CURRENT_BINARY_DIR}/cuda/kernels.ptx)
  add_custom_command(OUTPUT ${ptx}
    COMMAND ${CMAKE_COMMAND} -D nvcc=${CUDAToolkit_NVCC_EXECUTABLE} -D "workloads=${workloads}" -D output=${ptx}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/cuda/translate.cmake
    DEPENDS ${workloads} cuda/opencl_c.cuh cuda/translate.cmake VERBATIM)
  add_custom_target(heddle_cuda_kernels DEPENDS ${ptx})
  set_target_properties(heddle_cuda_kernels PROPERTIES PTX ${ptx} WORKLOADS "${workloads}")
endif()

add_executable(heddle-cluster-job cluster/job.cpp)
target_link_libraries(heddle-cluster-job PRIVATE OpenCL::OpenCL)

add_executable(heddle-recursive-race recursive_race.cpp)
target_link_libraries(heddle-recursive-race PRIVATE Heddle::heddle fmt::fmt)

pkg_check_modules(starpu QUIET IMPORTED_TARGET starpu-1.3)
if(starpu_FOUND)
  add_executable(heddle-task-race task_race.cpp)
  target_link_libraries(heddle-task-race PRIVATE Heddle::heddle PkgConfig::starpu fmt::fmt)
endif()

if(HEDDLE_TESTS)
  heddle_test(benchmark_test SOURCES agreement.cpp cores.cpp results.cpp runner.cpp runner_test.cpp sizes.cpp
              workload.cpp workload_test.cpp)
endif()
