find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(heddle_reports OBJECT cache.cpp child_output.cpp compile.cpp info.cpp suites.cpp vendors.cpp)
target_compile_definitions(heddle_reports PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_compile_options(heddle_reports PRIVATE -O0)
target_link_libraries(heddle_reports PUBLIC heddle_platform PRIVATE nlohmann_json::nlohmann_json)

add_executable(heddle-probe probe.c)
set_target_properties(heddle-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/heddle)
target_include_directories(heddle-probe SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(heddle-probe PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS heddle-probe DESTINATION ${CMAKE_INSTALL_LIBDIR}/heddle)

add_executable(heddle_command cluster.cpp hosts.cpp installation.cpp loader.cpp main.cpp mpirun.cpp run.cpp)
set_target_properties(heddle_command PROPERTIES OUTPUT_NAME heddle)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
get_filename_component(mpi_folder "${MPI_C_COMPILER}" DIRECTORY)
target_compile_definitions(heddle_command PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}"
                           HEDDLE_LIB_FROM_BIN="${lib_from_bin}" HEDDLE_MPI_FOLDER="${mpi_folder}")
target_compile_options(heddle_command PRIVATE -O0) # Nothing here is slow, but for compiling it.
target_link_libraries(heddle_command PRIVATE CLI11::CLI11 heddle_reports heddle_socket heddle_support)
add_dependencies(heddle_command heddle heddle-probe)
if(TARGET heddle-worker)
  add_dependencies(heddle_command heddle-worker)
endif()
install(TARGETS heddle_command)
install(FILES heddle.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

if(HEDDLE_TESTS AND NOT HEDDLE_SANITIZE)
  add_library(mock_libstdcxx SHARED mock_platform.c)
  add_library(mock_platform MODULE mock_platform.c)
  set_target_properties(mock_libstdcxx PROPERTIES OUTPUT_NAME stdc++ SOVERSION 6 DEFINE_SYMBOL MOCK_LIBSTDCXX)
  set_target_properties(mock_libstdcxx mock_platform PROPERTIES LIBRARY_OUTPUT_DIRECTORY mock)
  target_include_directories(mock_libstdcxx SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
  target_link_libraries(mock_platform PRIVATE mock_libstdcxx)
endif()

if(HEDDLE_TESTS AND TARGET heddle-worker)
  foreach(case hosts launcher program hangup death silence version)
    add_test(NAME run_across_${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster_test.sh $<TARGET_FILE:heddle_command>
             $<TARGET_FILE:heddle-worker> ${case})
    set_tests_properties(run_across_${case} PROPERTIES TIMEOUT 300 RESOURCE_LOCK mpirun
                         ENVIRONMENT "${ranks_here}")
  endforeach()
endif()
