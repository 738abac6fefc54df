find_package(nlohmann_json REQUIRED)

add_library(heddle_runtime STATIC
  pipeline.cpp runtime.cpp
  execute/bursts.cpp execute/dispatcher.cpp execute/executor.cpp
  graph/back_pressure.cpp graph/failure.cpp graph/graph.cpp graph/recording.cpp
  group/grouping.cpp
  memory/address_registry.cpp memory/allocations.cpp memory/coherence.cpp memory/eviction.cpp memory/handle.cpp
  memory/host_block.cpp memory/pages.cpp memory/validity.cpp
  models/model_file.cpp models/models.cpp models/timings.cpp
  schedule/backlog.cpp schedule/balance.cpp schedule/device_queue.cpp schedule/estimator.cpp schedule/node_queue.cpp
  schedule/policies.cpp schedule/scheduler.cpp schedule/splitter.cpp
  trace/growing_file.cpp trace/outputs.cpp trace/tracer.cpp
  work/cut.cpp)
target_link_libraries(heddle_runtime PUBLIC heddle_support PRIVATE nlohmann_json::nlohmann_json)

if(HEDDLE_TESTS)
  heddle_test(runtime_test LIBRARIES heddle_runtime SOURCES graph/conflict_tracker_test.cpp graph/graph_test.cpp
              memory/coherence_test.cpp memory/host_block_test.cpp models/models_test.cpp schedule/policies_test.cpp
              schedule/scheduler_test.cpp)
endif()
