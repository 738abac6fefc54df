add_library(heddle_cuda STATIC burst_stream.cpp context.cpp driver.cpp gpus.cpp grids.cpp kernels.cpp memory_pool.cpp
            pinning.cpp sequences.cpp staging.cpp stream.cpp)
target_link_libraries(heddle_cuda PUBLIC heddle_runtime PRIVATE ${CMAKE_DL_LIBS})
# The types of api.h are passed as the driver's are, but have other names.
target_compile_options(heddle_cuda PRIVATE -fno-sanitize=function)

if(HEDDLE_TESTS)
  heddle_test(cuda_test SOURCES grids_test.cpp LIBRARIES heddle_cuda)
endif()
if(HEDDLE_TESTS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  heddle_test(cuda_api_test SOURCES api_test.cpp)
  target_include_directories(cuda_api_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
