# Holds Heddle to GCC's results on generated kernels.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_program(HEDDLE_GCC gcc REQUIRED)

# No part of the reference is compiled by LLVM.
set(driver ${CMAKE_CURRENT_BINARY_DIR}/reference-driver)
set(driver_sources reference/builtins.c reference/driver.c reference/work_items.c)
add_custom_command(OUTPUT ${driver} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ${HEDDLE_GCC} -std=gnu11 -O2 -Wall -Wextra -Wconversion -Werror -frounding-math -ffp-contract=off -rdynamic
          ${driver_sources} -o ${driver} -Wl,--no-as-needed -lubsan -lm -ldl
  DEPENDS ${driver_sources} reference/builtins.h reference/work_items.h VERBATIM)

add_library(heddle_differential STATIC
  buffers.cpp case.cpp child.cpp modes.cpp reference.cpp shrink.cpp subject.cpp tree.cpp ${driver}
  generator/control_rules.cpp generator/expander.cpp generator/generator.cpp generator/grammar.cpp
  generator/memory_rules.cpp generator/plan.cpp generator/value_rules.cpp)
target_compile_options(heddle_differential PRIVATE -O1)
target_compile_definitions(heddle_differential PRIVATE HEDDLE_GCC="${HEDDLE_GCC}" HEDDLE_REFERENCE_DRIVER="${driver}"
                           HEDDLE_DIFFERENTIAL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
                           HEDDLE_STANDIN="${PROJECT_BINARY_DIR}/standin/libcuda.so.1")
target_link_libraries(heddle_differential PUBLIC heddle_support
                      PRIVATE heddle_platform nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_dependencies(heddle_differential heddle_compiler)

add_executable(heddle-differential main.cpp)
target_compile_options(heddle-differential PRIVATE -O0)
target_link_libraries(heddle-differential PRIVATE heddle_differential CLI11::CLI11)
heddle_test(differential_test SOURCES differential_test.cpp LIBRARIES heddle_differential)
# The compiler's library is found beside the program.
set_target_properties(heddle-differential differential_test
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

function(differential_run modes count)
  add_test(NAME differential_${modes} COMMAND heddle-differential --mode ${modes} --count ${count} --shrink 100)
  set_tests_properties(differential_${modes} PROPERTIES TIMEOUT 900)
endfunction()

differential_run(cpu 135)
if(TARGET heddle_standin)
  add_dependencies(heddle_differential heddle_standin)
  differential_run(gpu 30)
endif()
