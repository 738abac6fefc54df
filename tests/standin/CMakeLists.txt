# The stand-in for NVIDIA's driver: build/standin/libcuda.so.1. It is for tests, and is never installed.
add_library(heddle_standin SHARED
    api_copy.cpp api_device.cpp api_launch.cpp api_memory.cpp api_module.cpp api_names.cpp api_stream.cpp
    context.cpp driver.cpp memory.cpp settings.cpp stream.cpp
    ptx/bit_ops.cpp ptx/builder.cpp ptx/comparison_ops.cpp ptx/control_ops.cpp ptx/conversion_ops.cpp ptx/decode.cpp
    ptx/float_ops.cpp ptx/floats.cpp ptx/grid.cpp ptx/instruction.cpp ptx/integer_ops.cpp ptx/lexer.cpp
    ptx/memory_ops.cpp ptx/parser.cpp ptx/spaces.cpp ptx/warp.cpp ptx/warp_ops.cpp)
set_target_properties(heddle_standin PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
target_include_directories(heddle_standin SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_precompile_headers(heddle_standin PRIVATE <cuda.h> <fmt/core.h> <algorithm> <cmath> <functional> <future> <map>)
target_compile_options(heddle_standin PRIVATE -ffp-contract=off -fno-math-errno -fno-semantic-interposition)
if(HEDDLE_SANITIZE)
  target_compile_options(heddle_standin PRIVATE -O1) # Or the interpreter takes most of the tests' time.
endif()
target_link_libraries(heddle_standin PRIVATE fmt::fmt Threads::Threads)
# Its threads outlive a dlclose. -Bsymbolic keeps cuGetProcAddress from giving out a function of the host program.
target_link_options(heddle_standin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-z,nodelete LINKER:-Bsymbolic)

heddle_test(standin_test SOURCES driver_test.cpp ptx/arithmetic_test.cpp ptx/execution_test.cpp testing.cpp
            LIBRARIES heddle_standin Threads::Threads)
