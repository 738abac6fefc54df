add_library(heddle_machine STATIC devices.cpp launch.cpp machine.cpp memory_work.cpp program.cpp)
target_link_libraries(heddle_machine PUBLIC heddle_runtime heddle_compiler_loader
                      PRIVATE heddle_cpu $<TARGET_NAME_IF_EXISTS:heddle_cuda>)
target_compile_definitions(heddle_machine PRIVATE HEDDLE_WITH_CUDA=$<TARGET_EXISTS:heddle_cuda>)
