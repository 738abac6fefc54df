cmake_minimum_required(VERSION 3.25)
project(Heddle VERSION 0.1.0 LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests and the stand-in CUDA driver" ${PROJECT_IS_TOP_LEVEL})
set(HEDDLE_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
set(HEDDLE_OLD_SYSTEM "" CACHE PATH "The old C and C++ libraries to link the packages with: see scripts/package")

if(NOT PROJECT_IS_TOP_LEVEL AND NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION MATCHES ^22))
  include(cmake/as_dependency.cmake)
  return()
endif()

include(GNUInstallDirs)
include(cmake/toolchain.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenCL REQUIRED)
find_package(CUDAToolkit 12 QUIET) # Only for the stand-in driver, the .cu examples and the checks against nvcc.
include(cmake/mpi.cmake) # Without it Heddle is built for one host.

if(HEDDLE_TESTS)
  enable_testing()
  include(cmake/testing.cmake)
  if(CUDAToolkit_FOUND)
    add_subdirectory(tests/standin) # It uses nothing of Heddle's, and the tests of many folders use it.
  endif()
endif()

# In the order of tests/layers/layers.txt.
add_subdirectory(support)
add_subdirectory(compiler)
add_subdirectory(runtime)
add_subdirectory(cpu)
add_subdirectory(cuda)
add_subdirectory(mpi)
add_subdirectory(commands)
add_subdirectory(platform)
if(MPI_FOUND AND (PROJECT_IS_TOP_LEVEL OR HEDDLE_TESTS))
  add_subdirectory(worker)
endif()
add_subdirectory(icd)
add_subdirectory(tasks)
if(PROJECT_IS_TOP_LEVEL OR HEDDLE_TESTS)
  add_subdirectory(examples)
  add_subdirectory(benchmark)
  add_subdirectory(cli)
endif()
if(HEDDLE_TESTS)
  add_subdirectory(conformance)
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

# The number changes when a program that was linked with an earlier release would no longer run.
foreach(library IN ITEMS heddle heddle_library heddle_compiler heddle_cluster)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES SOVERSION 0)
  endif()
endforeach()

include(cmake/unity.cmake)
