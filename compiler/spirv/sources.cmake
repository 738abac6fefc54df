# The SPIR-V reader. Debian's headers have no names for their numbers, so tables of those are made from the grammars.
find_path(SPIRV_HEADERS spirv/unified1/spirv.hpp11 REQUIRED)

# heddle_spirv_names(TABLE GRAMMAR PATTERN): the pattern's two groups are a name and its number.
function(heddle_spirv_names table grammar pattern)
  file(READ ${SPIRV_HEADERS}/spirv/unified1/${grammar}.grammar.json text)
  if(table STREQUAL capabilities)
    string(REGEX REPLACE ".*\"kind\" *: *\"Capability\",[ \n]*\"enumerants\"" "" text "${text}")
    string(FIND "${text}" \"category\" end)
    string(SUBSTRING "${text}" 0 ${end} text)
  endif()
  string(REGEX MATCHALL "${pattern}" entries "${text}")
  list(TRANSFORM entries REPLACE "${pattern}" "{\\2, \"\\1\"},")
  list(JOIN entries "\n" entries)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/spirv_${table}.inc CONTENT "${entries}\n")
endfunction()

set(spirv_instruction "\"opname\" *: *\"([A-Za-z0-9_]+)\"[^{]*\"opcode\" *: *([0-9]+)")
heddle_spirv_names(opcodes spirv.core "${spirv_instruction}")
heddle_spirv_names(opencl_std extinst.opencl.std.100 "${spirv_instruction}")
heddle_spirv_names(capabilities spirv.core "\"enumerant\" *: *\"([A-Za-z0-9_]+)\",[ \n]*\"value\" *: *([0-9]+)")

set(spirv_sources
  arithmetic.cpp atomics.cpp bits.cpp builtin_calls.cpp builtin_variables.cpp composites.cpp constants.cpp
  conversions.cpp definitions.cpp functions.cpp groups.cpp images.cpp instruction.cpp intrinsics.cpp kernels.cpp
  lines.cpp memory.cpp names.cpp opencl_std.cpp operation.cpp outline.cpp read.cpp requirements.cpp
  sub_groups.cpp symbols.cpp types.cpp)
list(TRANSFORM spirv_sources PREPEND compiler/spirv/)
set_property(GLOBAL PROPERTY heddle_spirv_sources ${spirv_sources}) # For the fuzz target.
list(TRANSFORM spirv_sources PREPEND ${PROJECT_SOURCE_DIR}/)
target_sources(heddle_compiler PRIVATE ${spirv_sources})
target_include_directories(heddle_compiler SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
