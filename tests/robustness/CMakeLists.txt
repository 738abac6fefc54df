# Tests of Heddle under stress, faults and buggy kernels, through the OpenCL API.
set(settings OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/ HEDDLE_CACHE=0)
heddle_test_program(robustness_test LIBRARIES OpenCL::OpenCL ${CMAKE_DL_LIBS}
  SOURCES ../../conformance/harness/harness.cpp failed_launch_test.cpp faults.cpp faults_test.cpp kernel_bugs_test.cpp
          kernel_races_test.cpp limits_test.cpp overlap_test.cpp stress_test.cpp undefined_test.cpp)
set_target_properties(robustness_test PROPERTIES ENABLE_EXPORTS ON) # For the functions that faults.cpp replaces.
string(COMPARE EQUAL "${HEDDLE_SANITIZE}" "" has_usual_malloc) # A sanitizer has one of its own.
target_compile_definitions(robustness_test PRIVATE HEDDLE_COMPILER_LIBRARY="$<TARGET_FILE:heddle_compiler>"
                           HEDDLE_CAN_FAIL_ALLOCATIONS=${has_usual_malloc}
                           HEDDLE_PLANTED_BUGS="${PROJECT_SOURCE_DIR}/benchmark/bugs/planted.cl")
add_dependencies(robustness_test heddle)

# robustness_run(NAME FILTER [NAME=VALUE...])
function(robustness_run name filter)
  add_test(NAME robustness_${name} COMMAND robustness_test --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(robustness_${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${settings};${ARGN}")
endfunction()

robustness_run(cpu -KernelBugs.*:KernelRaces*:FailedLaunch.* HEDDLE_DEVICES=cpu)
robustness_run(checked KernelBugs.*:KernelRaces*:FailedLaunch.* HEDDLE_DEVICES=cpu HEDDLE_CHECK=kernels)
robustness_run(checked_spirv KernelRaces/* HEDDLE_DEVICES=cpu HEDDLE_CHECK=kernels
               "SPIRV_COMPILER=${CMAKE_C_COMPILER} -O0")
foreach(simd none sse avx2)
  robustness_run(${simd} Undefined* HEDDLE_DEVICES=cpu HEDDLE_SIMD=${simd})
endforeach()
if(TARGET heddle_standin)
  set(on_a_gpu LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin HEDDLE_DEVICES=cuda)
  robustness_run(cuda Undefined.* ${on_a_gpu})
  robustness_run(cuda_fault FailedLaunch.FailsTheNextFinish ${on_a_gpu}) # A fault ends the use of the GPU.
  robustness_run(gpus Stress.Sixteen* LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standin STANDIN_GPUS=2
                 HEDDLE_SCHEDULER=random)
endif()

set(spirv_seeds ${CMAKE_CURRENT_BINARY_DIR}/spirv-seeds)
file(MAKE_DIRECTORY ${spirv_seeds})
foreach(level 0 2)
  add_custom_command(OUTPUT ${spirv_seeds}/O${level}.spv DEPENDS fuzz/spirv_seed.cl VERBATIM
    COMMAND ${CMAKE_C_COMPILER} --target=spirv64 -cl-std=CL2.0 -O${level} -c
            -mllvm -spirv-ext=+SPV_EXT_relaxed_printf_string_address_space
            ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/spirv_seed.cl -o ${spirv_seeds}/O${level}.spv)
endforeach()
set(spirv_seed_files ${spirv_seeds}/O0.spv ${spirv_seeds}/O2.spv)
add_custom_target(heddle_spirv_seeds DEPENDS ${spirv_seed_files})
heddle_test(spirv_mutation_test SOURCES spirv_mutation_test.cpp LIBRARIES heddle_compiler_loader)
target_compile_definitions(spirv_mutation_test PRIVATE HEDDLE_SPIRV_SEEDS="${spirv_seeds}")
set_target_properties(spirv_mutation_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
add_dependencies(spirv_mutation_test heddle_compiler heddle_spirv_seeds)

add_subdirectory(fuzz)
