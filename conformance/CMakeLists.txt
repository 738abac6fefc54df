heddle_test_program(heddle-conformance
  SOURCES harness/harness.cpp harness/main.cpp execution_test.cpp
  LIBRARIES OpenCL::OpenCL ${CMAKE_DL_LIBS})
include(builtins/sources.cmake OPTIONAL) # Adds to heddle-conformance with target_sources.
