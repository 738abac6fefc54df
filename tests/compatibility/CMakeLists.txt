heddle_test(saved_models_test SOURCES models_test.cpp LIBRARIES heddle_runtime)

set(settings OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/ HEDDLE_CACHE=0)
heddle_test(saved_binaries_test SOURCES binaries_test.cpp ../../conformance/harness/harness.cpp LIBRARIES OpenCL::OpenCL
            ENVIRONMENT ${settings} HEDDLE_DEVICES=cpu)
foreach(test saved_models_test saved_binaries_test)
  target_compile_definitions(${test} PRIVATE HEDDLE_SAVED_FILES="${CMAKE_CURRENT_SOURCE_DIR}/0.1.0")
endforeach()
add_dependencies(saved_binaries_test heddle)
if(TARGET heddle_standin)
  add_test(NAME saved_binaries_cuda COMMAND saved_binaries_test)
  set_tests_properties(saved_binaries_cuda PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "stand-in: ;has no PTX"
                       ENVIRONMENT "${settings};HEDDLE_DEVICES=cuda;HEDDLE_LOG=warn;STANDIN_GPUS=1;STANDIN_LOG=1;\
LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin")
endif()
