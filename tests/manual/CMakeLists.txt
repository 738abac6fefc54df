# Runs the commands of README.md and docs/. Those that download gigabytes or build everything wait for `ctest -C full`.
find_package(Python3 3.11 REQUIRED)
set(command ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
add_test(NAME manual COMMAND ${command})
add_test(NAME manual_full CONFIGURATIONS full COMMAND ${CMAKE_COMMAND} -E env FULL=1 ${command})
set_tests_properties(manual manual_full PROPERTIES TIMEOUT 14400 RESOURCE_LOCK mpirun FIXTURES_REQUIRED bundle
                     ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};${ranks_here}")
set_tests_properties(manual PROPERTIES TIMEOUT 600)
