add_executable(heddle-example example.c)
target_link_libraries(heddle-example PRIVATE OpenCL::OpenCL)
add_dependencies(heddle-example heddle)

set(settings OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/ HEDDLE_CACHE=0)

# The task API's examples, in build/examples/. One with a .cu file has CUDA functions where nvcc is installed.
set(task_examples vector_sum rows_and_columns block monte_carlo layouts driven_worker cholesky with_opencl)
set(task_examples ${task_examples} PARENT_SCOPE)
file(GLOB_RECURSE headers ${PROJECT_SOURCE_DIR}/include/*.h)
foreach(name IN LISTS task_examples)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Heddle::heddle)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu)
  if(EXISTS ${kernels} AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
    add_custom_command(OUTPUT ${name}.cu.o DEPENDS ${kernels} launched.cuh ${headers} VERBATIM
      COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -arch=sm_75 -Xcompiler=-fPIC -I ${PROJECT_SOURCE_DIR}/include
              -c ${kernels} -o ${name}.cu.o)
    target_sources(${name} PRIVATE ${name}.cu.o)
    target_compile_definitions(${name} PRIVATE WITH_CUDA)
    target_link_libraries(${name} PRIVATE CUDA::cudart_static)
  endif()

  if(HEDDLE_TESTS)
    add_test(NAME example_${name} COMMAND ${name})
    set_tests_properties(example_${name} PROPERTIES TIMEOUT 120 ENVIRONMENT "${settings}")
  endif()
  if(TARGET heddle_standin)
    add_test(NAME example_${name}_on_standin COMMAND ${name})
    set_tests_properties(example_${name}_on_standin PROPERTIES TIMEOUT 120 ENVIRONMENT
                         "${settings};LD_LIBRARY_PATH=$<TARGET_FILE_DIR:heddle_standin>;STANDIN_GPUS=2;HEDDLE_DEVICES=cuda")
  endif()
endforeach()
configure_file(block.cl block.cl COPYONLY)
target_link_libraries(with_opencl PRIVATE OpenCL::OpenCL)
add_dependencies(with_opencl heddle)

if(HEDDLE_SANITIZE) # ASan cannot follow a library's exceptions unless the program starts with libstdc++.
  set_target_properties(heddle-example PROPERTIES LINKER_LANGUAGE CXX)
endif()

if(HEDDLE_TESTS)
  add_test(NAME example COMMAND heddle-example)
  set_tests_properties(example PROPERTIES TIMEOUT 120 ENVIRONMENT "${settings}")

  add_test(NAME example_installed
           COMMAND ${CMAKE_COMMAND} -D build=${PROJECT_BINARY_DIR} -D libdir=${CMAKE_INSTALL_LIBDIR}
                   -D example=$<TARGET_FILE:heddle-example> -D sanitized=${HEDDLE_SANITIZE}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_test.cmake)
  set_tests_properties(example_installed PROPERTIES TIMEOUT 120 ENVIRONMENT HEDDLE_CACHE=0)

  # Fetches the last commit. Building all that again takes minutes, so only `ctest -C full` does so; otherwise the
  # example alone is compiled.
  set(fetch ${CMAKE_COMMAND} -D source=${PROJECT_SOURCE_DIR} -D scratch=${PROJECT_BINARY_DIR}/fetched)
  if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
    add_test(NAME example_fetched COMMAND ${fetch} -P ${CMAKE_CURRENT_SOURCE_DIR}/fetched_test.cmake)
    add_test(NAME example_fetched_and_run CONFIGURATIONS full
             COMMAND ${fetch}-and-run -D run=ON -P ${CMAKE_CURRENT_SOURCE_DIR}/fetched_test.cmake)
    set_tests_properties(example_fetched example_fetched_and_run PROPERTIES TIMEOUT 3600 ENVIRONMENT HEDDLE_CACHE=0)
  endif()
endif()
