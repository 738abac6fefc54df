# The built-in functions: OpenCL C compiled to bitcode, packed with libclc into an archive, and embedded.
find_file(LIBCLC_BITCODE nvptx64--.bc PATHS /usr/lib/clc /usr/share/clc REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)

set(builtins_source ${CMAKE_CURRENT_LIST_DIR})
set(builtins_binary ${CMAKE_CURRENT_BINARY_DIR}/builtins)
file(MAKE_DIRECTORY ${builtins_binary})

# Small functions are inlined here, and the rest when a kernel is built. The vectorisers must leave them scalar.
set(builtins_flags --target=spir64 -cl-std=CL3.0 -cl-no-stdinc -Xclang -finclude-default-header -O2
    -mllvm -inline-threshold=40 -fno-vectorize -fno-slp-vectorize -fno-strict-aliasing -ffp-contract=off -Wall -Werror)
set(builtins_exact_flags -cl-fp32-correctly-rounded-divide-sqrt)

# heddle_builtins_family(LIST NAME [flag...]): compiles library/NAME.cl and appends its bitcode to LIST.
function(heddle_builtins_family list name)
  set(bitcode ${builtins_binary}/${name}.bc)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang ${builtins_flags} ${ARGN} -MD -MF ${bitcode}.d -emit-llvm
            -c ${builtins_source}/library/${name}.cl -o ${bitcode}
    DEPENDS ${builtins_source}/library/${name}.cl DEPFILE ${bitcode}.d COMMENT "Building built-ins: ${name}" VERBATIM)
  set(${list} ${${list}} ${bitcode} PARENT_SCOPE)
endfunction()

foreach(family async_copy atomic printf synchronization vector_data work_item)
  heddle_builtins_family(builtins_common ${family} ${builtins_exact_flags})
endforeach()
heddle_builtins_family(builtins_cpu cpu ${builtins_exact_flags})

add_library(heddle_type_rewriting OBJECT ir/rewrite_types.cpp builtins/opaque_types.cpp)
target_include_directories(heddle_type_rewriting SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_compile_options(heddle_type_rewriting PRIVATE -O1)

add_executable(heddle_pack_builtins builtins/pack.cpp)
target_compile_options(heddle_pack_builtins PRIVATE -O0)
target_link_libraries(heddle_pack_builtins PRIVATE heddle_type_rewriting LLVM)

set(builtins_archive ${builtins_binary}/builtins.archive)
add_custom_command(OUTPUT ${builtins_archive}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link ${builtins_common} -o ${builtins_binary}/all_common.bc
  COMMAND heddle_pack_builtins ${builtins_archive} ${LIBCLC_BITCODE} ${builtins_binary}/all_common.bc ${builtins_cpu}
  DEPENDS heddle_pack_builtins ${LIBCLC_BITCODE} ${builtins_common} ${builtins_cpu}
  COMMENT "Packing the built-ins" VERBATIM)

add_library(heddle_builtins_archive OBJECT builtins/archive.cpp ${builtins_archive})
target_compile_definitions(heddle_builtins_archive PRIVATE HEDDLE_BUILTINS_ARCHIVE="${builtins_archive}")
set_source_files_properties(builtins/archive.cpp PROPERTIES OBJECT_DEPENDS ${builtins_archive})

target_sources(heddle_compiler PRIVATE builtins/host_functions.cpp builtins/link.cpp builtins/printf_format.cpp
               builtins/printf_lower.cpp)
target_link_libraries(heddle_compiler PRIVATE heddle_type_rewriting heddle_builtins_archive ${SLEEF_LIBRARY})
