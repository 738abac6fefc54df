# The built-in functions: OpenCL C compiled to bitcode, packed with libclc into an archive, and embedded.
#
# library/ has a file for each family. The CPU's own is cpu.cl. A GPU's are gpu*.cl, and second copies of the families
# that are compiled here with ON_GPU. libclc gives whatever those do not define. To replace a function of libclc, define
# it and its vector overloads; to wrap it, declare and call libclc_<name>. completeness_test.cpp fails if an overload
# that Clang declares has no definition, and conformance/builtins/ checks the results.
#
# Our transcendental functions have no tables and, but for tgamma, powers and huge angles, no branches, so that they
# become plain SIMD code. Powers, trigonometric functions, erfc and remainders use fma, which is right but slow on a
# processor without that instruction. docs/gpu.md lists the functions whose results may differ between the targets.
find_file(LIBCLC_BITCODE nvptx64--.bc PATHS /usr/lib/clc /usr/share/clc REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)

set(builtins_source ${CMAKE_CURRENT_LIST_DIR})
set(builtins_binary ${CMAKE_CURRENT_BINARY_DIR}/builtins)
file(MAKE_DIRECTORY ${builtins_binary})

# Small functions are inlined here, and the rest when a kernel is built. The vectorisers must leave them scalar.
set(builtins_flags --target=spir64 -cl-std=CL3.0 -cl-no-stdinc -Xclang -finclude-default-header -O2
    -mllvm -inline-threshold=40 -fno-vectorize -fno-slp-vectorize -fno-strict-aliasing -ffp-contract=off -Wall
    -Wdouble-promotion -Werror)
set(builtins_exact -cl-fp32-correctly-rounded-divide-sqrt)

# heddle_builtins_family(LIST NAME [REAL type] [FLAGS flag...]): compiles library/NAME.cl, and appends it to LIST.
function(heddle_builtins_family list name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" REAL FLAGS)
  string(JOIN - stem ${list} ${name} ${arg_REAL})
  set(bitcode ${builtins_binary}/${stem}.bc)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang ${builtins_flags} ${arg_FLAGS} -DREAL=${arg_REAL} -MD -MF ${bitcode}.d
            -emit-llvm -c ${builtins_source}/library/${name}.cl -o ${bitcode}
    DEPENDS ${builtins_source}/library/${name}.cl DEPFILE ${bitcode}.d COMMENT "Building built-ins: ${stem}" VERBATIM)
  set(${list} ${${list}} ${bitcode} PARENT_SCOPE)
endfunction()

set(builtins_common ${builtins_source}/library/group_scratch.ll)
foreach(family async_copy atomic c11_atomic conversion half_data image_query image_read image_write integer printf
        sub_group sub_group_intel sub_group_non_uniform synchronization vector_data work_group work_item)
  heddle_builtins_family(builtins_common ${family} FLAGS ${builtins_exact})
endforeach()
foreach(family half_conversion half_geometric half_image half_maths half_relational second_results)
  heddle_builtins_family(builtins_common ${family} REAL half FLAGS ${builtins_exact})
endforeach()
foreach(family bit_fields integer_dot)
  heddle_builtins_family(builtins_common ${family})
endforeach()
foreach(family elementary exponential geometric logarithm power second_results special trigonometric)
  heddle_builtins_family(builtins_common ${family} REAL float FLAGS ${builtins_exact})
  heddle_builtins_family(builtins_common ${family} REAL double FLAGS ${builtins_exact})
endforeach()
heddle_builtins_family(builtins_common inexact)
heddle_builtins_family(builtins_common native FLAGS -fapprox-func)
heddle_builtins_family(builtins_cpu cpu)

# A GPU's own files, and second copies of those that test ON_GPU. Only for spirv64 does Clang keep an atomic's scope.
set(builtins_on_gpu --target=spirv64 -DON_GPU ${builtins_exact})
heddle_builtins_family(builtins_gpu gpu FLAGS ${builtins_on_gpu} -fapprox-func)
foreach(family atomic c11_atomic integer_dot)
  heddle_builtins_family(builtins_gpu ${family} FLAGS ${builtins_on_gpu})
endforeach()
foreach(family power trigonometric)
  heddle_builtins_family(builtins_gpu ${family} REAL float FLAGS ${builtins_on_gpu})
  heddle_builtins_family(builtins_gpu ${family} REAL double FLAGS ${builtins_on_gpu})
endforeach()
foreach(family elementary gpu_inexact gpu_maths)
  heddle_builtins_family(builtins_gpu ${family} REAL float FLAGS ${builtins_on_gpu})
endforeach()
heddle_builtins_family(builtins_gpu logarithm REAL double FLAGS ${builtins_on_gpu})

add_library(heddle_type_rewriting OBJECT ir/rewrite_types.cpp builtins/opaque_types.cpp)
target_include_directories(heddle_type_rewriting SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_compile_options(heddle_type_rewriting PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(heddle_pack_builtins builtins/pack.cpp)
target_compile_options(heddle_pack_builtins PRIVATE -O0)
target_link_libraries(heddle_pack_builtins PRIVATE heddle_type_rewriting LLVM)

set(builtins_archive ${builtins_binary}/builtins.archive)
add_custom_command(OUTPUT ${builtins_archive}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${builtins_common} -o ${builtins_binary}/all_common.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${builtins_gpu} -o ${builtins_binary}/all_gpu.bc
  COMMAND heddle_pack_builtins ${builtins_archive} ${LIBCLC_BITCODE} ${builtins_binary}/all_common.bc ${builtins_cpu}
          ${builtins_binary}/all_gpu.bc
  DEPENDS heddle_pack_builtins ${LIBCLC_BITCODE} ${builtins_common} ${builtins_cpu} ${builtins_gpu}
  COMMENT "Packing the built-ins" VERBATIM)

add_library(heddle_builtins_archive OBJECT builtins/archive.cpp ${builtins_archive})
target_compile_definitions(heddle_builtins_archive PRIVATE HEDDLE_BUILTINS_ARCHIVE="${builtins_archive}")
set_source_files_properties(builtins/archive.cpp PROPERTIES OBJECT_DEPENDS ${builtins_archive}
                            SKIP_UNITY_BUILD_INCLUSION ON)

target_sources(heddle_back_end PRIVATE builtins/gpu_accuracy.cpp builtins/host_functions.cpp builtins/link.cpp
               builtins/printf_format.cpp builtins/printf_lower.cpp)
target_link_libraries(heddle_back_end INTERFACE $<TARGET_OBJECTS:heddle_type_rewriting> heddle_type_rewriting
                      $<TARGET_OBJECTS:heddle_builtins_archive> heddle_builtins_archive ${SLEEF_LIBRARY})

if(HEDDLE_TESTS)
  heddle_test(builtins_completeness_test SOURCES builtins/completeness_test.cpp builtins/host_functions.cpp
    LIBRARIES heddle_builtins_archive ${LLVM_LIBRARY_DIR}/libclang-cpp.so.${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR} LLVM
              ${SLEEF_LIBRARY})
  target_include_directories(builtins_completeness_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  set_source_files_properties(builtins/completeness_test.cpp PROPERTIES
    COMPILE_DEFINITIONS HEDDLE_CLANG_RESOURCES="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}")
endif()
