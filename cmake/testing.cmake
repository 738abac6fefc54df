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
