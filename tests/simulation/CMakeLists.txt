add_library(heddle_simulation STATIC catalogue.cpp hardware.cpp heft.cpp simulator.cpp)
target_link_libraries(heddle_simulation PUBLIC heddle_cluster_policies)

add_executable(heddle-simulate main.cpp)
target_link_libraries(heddle-simulate PRIVATE heddle_simulation)

heddle_test(simulation_test SOURCES simulation_test.cpp LIBRARIES heddle_simulation)
