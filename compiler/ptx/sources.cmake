target_sources(heddle_back_end PRIVATE ptx/approximations.cpp ptx/arguments.cpp ptx/assembly.cpp ptx/atomics.cpp ptx/buffers.cpp
               ptx/classes.cpp ptx/conversions.cpp ptx/emit.cpp ptx/exact_loads.cpp
               ptx/lower_primitives.cpp
               ptx/obstacles.cpp ptx/program.cpp ptx/registers.cpp ptx/retarget.cpp ptx/rounding.cpp ptx/sign_bits.cpp
               ptx/tables.cpp ptx/unroll.cpp ptx/warps.cpp ptx/wide_copies.cpp ptx/wide_products.cpp)

# heddle_assemble_ptx(TEST FOLDER): once TEST has saved PTX in FOLDER, a test has ptxas assemble it.
function(heddle_assemble_ptx test folder)
  find_program(PTXAS ptxas HINTS ${CUDAToolkit_BIN_DIR})
  if(NOT PTXAS)
    return()
  endif()
  add_test(NAME ${test}_clear COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder})
  add_test(NAME ${test}_ptxas COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/assemble ${PTXAS} ${folder})
  set_tests_properties(${test}_clear PROPERTIES FIXTURES_SETUP ${test}_empty_folder)
  set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED ${test}_empty_folder FIXTURES_SETUP ${test}_saved_ptx)
  set_tests_properties(${test}_ptxas PROPERTIES FIXTURES_REQUIRED ${test}_saved_ptx TIMEOUT 600)
endfunction()

if(HEDDLE_TESTS)
  heddle_test(ptx_test SOURCES ptx/emit_test.cpp LIBRARIES heddle_compiler_loader)
  set_target_properties(ptx_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  set_source_files_properties(ptx/emit_test.cpp PROPERTIES
                              COMPILE_DEFINITIONS PTX_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/saved-ptx")
  add_dependencies(ptx_test heddle_compiler)
  heddle_assemble_ptx(ptx_test ${CMAKE_CURRENT_BINARY_DIR}/saved-ptx)
endif()
