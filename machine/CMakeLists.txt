add_library(heddle_machine STATIC chain_planning.cpp code_ahead.cpp devices.cpp footprint_check.cpp launch.cpp
            launch_accesses.cpp launch_cut.cpp launch_tiles.cpp machine.cpp memory_work.cpp program.cpp tile_plan.cpp
            tiled_chain.cpp)
target_link_libraries(heddle_machine PUBLIC heddle_runtime heddle_compiler_loader
                      PRIVATE heddle_cpu $<TARGET_NAME_IF_EXISTS:heddle_cuda>)
target_compile_definitions(heddle_machine PRIVATE HEDDLE_WITH_CUDA=$<TARGET_EXISTS:heddle_cuda>)

if(HEDDLE_TESTS)
  heddle_test(machine_test SOURCES memory_work_test.cpp sequential_model_test.cpp
              LIBRARIES heddle_machine heddle_cpu rapidcheck ENVIRONMENT HEDDLE_DEVICES=cpu HEDDLE_TILE=always)
  heddle_test(footprint_test SOURCES footprint_test.cpp footprint_property_test.cpp tiling_test.cpp
              LIBRARIES heddle_machine heddle_cpu rapidcheck
              ENVIRONMENT HEDDLE_DEVICES=cpu HEDDLE_CHECK=footprints HEDDLE_TILE=always)
  # Without the check, launches depend on whole buffers, as they do in use.
  add_test(NAME tiling_test COMMAND footprint_test --gtest_filter=Tiling.*)
  set_tests_properties(tiling_test PROPERTIES TIMEOUT 600
                       ENVIRONMENT "RC_PARAMS=seed=2;HEDDLE_DEVICES=cpu;HEDDLE_TILE=always")
  set_target_properties(footprint_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(footprint_test heddle_compiler)
endif()

if(TARGET heddle_standin)
  set(on_standin LD_LIBRARY_PATH=$<TARGET_FILE_DIR:heddle_standin>)
  add_test(NAME machine_test_on_standin COMMAND machine_test --gtest_filter=MemoryWork.*)
  set_tests_properties(machine_test_on_standin PROPERTIES TIMEOUT 600 ENVIRONMENT "${on_standin};HEDDLE_DEVICES=cuda;HEDDLE_CACHE=0")
  heddle_test(launch_test SOURCES launch_test.cpp placement_test.cpp LIBRARIES heddle_machine
              ENVIRONMENT ${on_standin} HEDDLE_CACHE=0)
  target_include_directories(launch_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # The compiler's library is found beside the program.
  set_target_properties(launch_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(launch_test heddle_compiler heddle_standin)
endif()
