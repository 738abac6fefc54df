# It lies beside the compiler's library, which it loads.
add_executable(heddle-worker cpu_device.cpp main.cpp server.cpp)
set_target_properties(heddle-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
                      INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(heddle-worker PRIVATE heddle_platform heddle_mpi heddle_cpu)
add_dependencies(heddle-worker heddle_cluster heddle_compiler)
install(TARGETS heddle-worker RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})

if(HEDDLE_TESTS)
  heddle_test_program(cluster_test SOURCES cluster_test.cpp LIBRARIES heddle_platform)
  set_target_properties(cluster_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  heddle_cluster_test(cluster_test 3 COMMAND $<TARGET_FILE:cluster_test>
                      ENVIRONMENT HEDDLE_CPUS=2 HEDDLE_GPUS=0 HEDDLE_MEMORY=16)

  set(conformance $<TARGET_FILE:heddle-conformance> --gtest_brief=1)
  set(anywhere HEDDLE_SCHEDULER=random HEDDLE_SPLIT=always HEDDLE_LOG=warn)
  heddle_cluster_test(conformance_remote 2 COMMAND ${conformance}
                      ENVIRONMENT HEDDLE_DEVICES=remote HEDDLE_GPUS=0 HEDDLE_LOG=warn)
  heddle_cluster_test(conformance_three_ranks 3 ENVIRONMENT ${anywhere} HEDDLE_GPUS=0
                      COMMAND ${conformance} --gtest_filter=*Sequences.*/0:*Sequences.*/1:*Sequences.*/2:*Sequences.*/3:Execution.*)
  if(TARGET heddle_standin)
    heddle_cluster_test(conformance_remote_gpus 2 COMMAND ${conformance} --gtest_filter=*Sequences.*/4
                        ENVIRONMENT ${anywhere} LD_LIBRARY_PATH=$<TARGET_FILE_DIR:heddle_standin> STANDIN_GPUS=2)
  endif()
endif()
