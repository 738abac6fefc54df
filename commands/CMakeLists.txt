add_library(heddle_commands STATIC
  footprint_check.cpp launch.cpp launch_builder.cpp launch_cut.cpp launch_on_cpu.cpp launch_on_device.cpp
  memory_work.cpp program.cpp slab_parts.cpp
  tiling/chain_planner.cpp tiling/ledger.cpp tiling/tile_plan.cpp tiling/tiled_chain.cpp tiling/tiler.cpp)
target_link_libraries(heddle_commands PUBLIC heddle_runtime heddle_compiler_loader)

if(HEDDLE_TESTS)
  heddle_test(commands_test SOURCES footprint_test.cpp footprint_property_test.cpp launch_on_cpu_test.cpp
              sequential_model_test.cpp tiling/tiler_test.cpp tiling/tiling_test.cpp
              LIBRARIES heddle_commands heddle_cpu rapidcheck)
  # The compiler's library is found beside the program.
  set_target_properties(commands_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(commands_test heddle_compiler)
endif()
