find_package(Boost REQUIRED) # Headers only.

add_library(heddle_runtime STATIC batch.cpp coherence.cpp dispatcher.cpp graph.cpp graph_links.cpp
            handle.cpp host_block.cpp models.cpp runtime.cpp
            scheduler.cpp sequence.cpp serial_thread.cpp task.cpp threads.cpp timings.cpp validity.cpp)
target_link_libraries(heddle_runtime PUBLIC heddle_support Boost::headers)

if(HEDDLE_TESTS)
  heddle_test(runtime_test LIBRARIES heddle_runtime SOURCES coherence_test.cpp conflict_tracker_test.cpp graph_test.cpp
              host_block_test.cpp scheduler_test.cpp)
endif()
