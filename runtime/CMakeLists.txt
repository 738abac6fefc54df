find_package(nlohmann_json REQUIRED)

add_library(heddle_runtime STATIC batch.cpp chains.cpp dispatcher.cpp dispatcher_nodes.cpp graph.cpp graph_links.cpp
            handle.cpp host_block.cpp lanes.cpp model_file.cpp models.cpp recording.cpp runtime.cpp
            sequence.cpp task.cpp timings.cpp
            data/coherence.cpp data/coherence_home.cpp data/coherence_room.cpp data/device_memory.cpp data/validity.cpp
            placement/backlog.cpp placement/cut.cpp placement/planner.cpp placement/policies.cpp placement/splitting.cpp
            trace/growing_file.cpp trace/outputs.cpp trace/tracer.cpp)
target_link_libraries(heddle_runtime PUBLIC heddle_support PRIVATE nlohmann_json::nlohmann_json)

if(HEDDLE_TESTS)
  heddle_test(runtime_test LIBRARIES heddle_runtime SOURCES data/coherence_test.cpp conflict_tracker_test.cpp graph_test.cpp
              host_block_test.cpp models_test.cpp placement/policies_test.cpp)
endif()
