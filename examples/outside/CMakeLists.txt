# A project of its own that uses Heddle: the installed one, or with -D HEDDLE_GIT=URL one that it fetches and builds.
cmake_minimum_required(VERSION 3.25)
project(Outside LANGUAGES CXX)

if(HEDDLE_GIT)
  include(FetchContent)
  FetchContent_Declare(Heddle GIT_REPOSITORY ${HEDDLE_GIT} GIT_TAG ${HEDDLE_GIT_TAG})
  FetchContent_MakeAvailable(Heddle)
else()
  find_package(Heddle 0.1 REQUIRED)
endif()

add_executable(rows_and_columns ../rows_and_columns.cpp)
target_compile_options(rows_and_columns PRIVATE -Wall -Wextra -Werror)
target_link_libraries(rows_and_columns PRIVATE Heddle::heddle)
