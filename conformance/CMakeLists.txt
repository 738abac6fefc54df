# The suite that `heddle conformance` runs. CTest runs all of it on the CPU and on a stand-in GPU, the areas that move
# data on several workers, and some kernels by way of SPIR-V. The areas Spirv and HeddleSpirv need spirv-as, and Heddle
# and Leniency are skipped on other platforms.
heddle_test_program(heddle-conformance
  SOURCES harness/harness.cpp harness/main.cpp barriers_test.cpp buffers_test.cpp command_buffers_test.cpp
          devices_test.cpp errors_test.cpp events_test.cpp execution_test.cpp heddle_test.cpp host_process_test.cpp
          images_test.cpp inline_ptx_test.cpp
          kernels_test.cpp leniency_test.cpp ordering_test.cpp programs_test.cpp sequences_test.cpp
          lock_step_test.cpp spirv_test.cpp struct_arguments_test.cpp svm_test.cpp usm_test.cpp version_3_1_test.cpp
  LIBRARIES OpenCL::OpenCL)
include(builtins/sources.cmake OPTIONAL) # Adds to heddle-conformance with target_sources.

# conformance_run(NAME FILTER [NAME=VALUE...]): runs the tests that FILTER picks on Heddle, with those settings.
function(conformance_run name filter)
  add_test(NAME conformance_${name}
           COMMAND heddle-conformance --gtest_brief=1 --gtest_filter=${filter} --gtest_output=xml:${name}.xml)
  set_tests_properties(conformance_${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/;HEDDLE_CACHE=0;${ARGN}")
endfunction()

if(NOT HEDDLE_SANITIZE) # They have a malloc of their own.
  heddle_test(allocations_test SOURCES allocations_test.cpp harness/harness.cpp LIBRARIES OpenCL::OpenCL
              ENVIRONMENT OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/ HEDDLE_CACHE=0 HEDDLE_DEVICES=cpu)
endif()

conformance_run(cpu * HEDDLE_DEVICES=cpu)
conformance_run(footprints * HEDDLE_DEVICES=cpu HEDDLE_CHECK=footprints HEDDLE_SIMD=none HEDDLE_TILE=always)
# Right kernels raise no alarm. Those that rely on lock step have races, but for the one with a lock.
conformance_run(checked -LockStep.A* HEDDLE_DEVICES=cpu HEDDLE_CHECK=kernels)
find_program(SPIRV_CLANG clang-22 REQUIRED)
set(through_spirv "SPIRV_COMPILER=${SPIRV_CLANG} -O2")
set(kernel_areas Barriers.*:Execution.*:Kernels.*:AtomicFunctions.*:GroupFunctions.*:Halves.*:Printf.*:VectorFunctions.*)
conformance_run(spirv ${kernel_areas}:StructArguments.*:*EachUsm.*/0:SubGroups.*/16 HEDDLE_DEVICES=cpu ${through_spirv})
if(TARGET heddle_standin)
  set(standin LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin)
  set(several_nodes *Sequences.*:Ordering.*:Events.*:Buffers.*:Images.*:Svm.*:*Usm*:Heddle.*)
  conformance_run(cuda * HEDDLE_DEVICES=cuda ${standin} STANDIN_GPUS=1 STANDIN_LOG=1 HEDDLE_LOG=warn
                  STANDIN_SAVE_PTX=${CMAKE_CURRENT_BINARY_DIR}/saved-ptx)
  # Heddle would hide a driver's error, or a kernel that it cannot compile, by running the task on the CPU.
  set_tests_properties(conformance_cuda PROPERTIES FAIL_REGULAR_EXPRESSION "stand-in: ;has no PTX;will run elsewhere")
  heddle_assemble_ptx(conformance_cuda ${CMAKE_CURRENT_BINARY_DIR}/saved-ptx)
  conformance_run(cuda_spirv ${kernel_areas} HEDDLE_DEVICES=cuda ${standin} STANDIN_GPUS=1 ${through_spirv})
  conformance_run(machine ${several_nodes} HEDDLE_DEVICES=machine ${standin} STANDIN_GPUS=2 HEDDLE_TILE=always)
  conformance_run(split * ${standin} STANDIN_GPUS=2 HEDDLE_SPLIT=always)
  conformance_run(random * ${standin} STANDIN_GPUS=2 HEDDLE_SCHEDULER=random HEDDLE_SPLIT=always)
  conformance_run(separate *Sequences.* HEDDLE_DEVICES=separate ${standin} STANDIN_GPUS=2)
endif()
