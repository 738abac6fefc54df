add_executable(heddle-race race.cpp runner.cpp workload.cpp)
target_link_libraries(heddle-race PRIVATE OpenCL::OpenCL fmt::fmt)

if(HEDDLE_TESTS)
  heddle_test(benchmark_test SOURCES workload_test.cpp workload.cpp)
endif()
