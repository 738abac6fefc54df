find_package(CLI11 REQUIRED)

add_executable(heddle_command installation.cpp main.cpp run.cpp)
set_target_properties(heddle_command PROPERTIES OUTPUT_NAME heddle)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(heddle_command PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}"
                           HEDDLE_LIB_FROM_BIN="${lib_from_bin}")
target_compile_options(heddle_command PRIVATE -O0) # Nothing here is slow, but for compiling it.
target_link_libraries(heddle_command PRIVATE CLI11::CLI11 heddle_support)
add_dependencies(heddle_command heddle)
install(TARGETS heddle_command)
