# Test programs. They share one precompiled GoogleTest and are not optimised, which keeps the build short.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(heddle_test_header OBJECT ${CMAKE_CURRENT_LIST_DIR}/test_header.cpp)
target_link_libraries(heddle_test_header PUBLIC GTest::gmock fmt::fmt)
target_precompile_headers(heddle_test_header PRIVATE <gtest/gtest.h> <gmock/gmock.h> <fmt/format.h>)
target_compile_options(heddle_test_header PRIVATE -O0 -fPIE)
set_target_properties(heddle_test_header PROPERTIES POSITION_INDEPENDENT_CODE OFF)

# heddle_test_program(NAME SOURCES file... [LIBRARIES target...]): builds bin/NAME.
function(heddle_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock_main fmt::fmt)
  target_compile_options(${name} PRIVATE -O0)
  target_precompile_headers(${name} REUSE_FROM heddle_test_header)
endfunction()

# heddle_test(NAME SOURCES file... [LIBRARIES target...] [ENVIRONMENT NAME=VALUE...]): also runs it under CTest.
function(heddle_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ENVIRONMENT")
  heddle_test_program(${name} SOURCES ${arg_SOURCES} LIBRARIES ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1;${arg_ENVIRONMENT}")
endfunction()

# What mpirun needs to start ranks on this machine, whoever runs it and with no network.
set(ranks_here OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm=isolated OMPI_MCA_ras=^slurm
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none HEDDLE_CACHE=0)

# heddle_cluster_test(NAME RANKS COMMAND word... [ENVIRONMENT NAME=VALUE...]): runs it across ranks on this machine.
# Two mpiruns that start at once can remove each other's session folder, so they take turns.
function(heddle_cluster_test name ranks)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "COMMAND;ENVIRONMENT")
  string(REPEAT ",localhost" ${ranks} hosts)
  string(SUBSTRING ${hosts} 1 -1 hosts)
  add_test(NAME ${name} COMMAND heddle_command run --hosts ${hosts} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 RESOURCE_LOCK mpirun ENVIRONMENT "${ranks_here};${arg_ENVIRONMENT}"
                       FAIL_REGULAR_EXPRESSION "hosts are not used;will run elsewhere")
endfunction()
