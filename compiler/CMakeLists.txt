find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# What users of the compiler link. It looks for the library beside the file that it is linked into.
add_library(heddle_compiler_loader STATIC loader.cpp)
target_link_libraries(heddle_compiler_loader PUBLIC heddle_support PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(heddle_compiler_loader PRIVATE HEDDLE_COMPILER_LIBRARY="$<TARGET_FILE_NAME:heddle_compiler>")

# LLVM and Clang are linked statically and hidden: the host process may hold another LLVM, inside another platform.
add_library(heddle_compiler MODULE library.cpp ir/dump.cpp)
set_target_properties(heddle_compiler PROPERTIES OUTPUT_NAME heddle-compiler)
target_include_directories(heddle_compiler SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_precompile_headers(heddle_compiler PRIVATE llvm_headers.h)
target_compile_options(heddle_compiler PRIVATE -O1) # The time is spent inside LLVM.
# Clang's own CMake package would bring in the shared LLVM, so its archives are named by path.
set(clang_libraries CodeGen Frontend Driver Options Parse Serialization Sema APINotes Edit AnalysisLifetimeSafety
    Analysis ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_libraries REPLACE .+ ${LLVM_LIBRARY_DIR}/libclang\\0.a)
llvm_map_components_to_libnames(llvm_libraries nativecodegen NVPTXCodeGen NVPTXDesc NVPTXInfo
    ${LLVM_NATIVE_ARCH}AsmParser OrcJIT Passes Linker BitWriter Coverage FrontendDriver FrontendHLSL FrontendOpenMP LTO
    Option Plugins WindowsDriver)
target_link_libraries(heddle_compiler PRIVATE ${clang_libraries} ${llvm_libraries} heddle_support)
target_link_options(heddle_compiler PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--as-needed $<$<NOT:$<BOOL:${HEDDLE_SANITIZE}>>:LINKER:--no-undefined>)
install(TARGETS heddle_compiler LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

include(builtins/sources.cmake)
include(ptx/sources.cmake)
