add_library(heddle_cuda STATIC context.cpp driver.cpp gpus.cpp grids.cpp kernels.cpp memory_pool.cpp staging.cpp stream.cpp)
target_include_directories(heddle_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(heddle_cuda PUBLIC heddle_runtime PRIVATE ${CMAKE_DL_LIBS})

if(HEDDLE_TESTS)
  heddle_test(cuda_test SOURCES grids_test.cpp LIBRARIES heddle_cuda)
endif()
