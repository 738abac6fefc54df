# For a project that fetches Heddle but uses another compiler. Heddle needs Clang 22, so it gets a build of its own.
include(ExternalProject)
find_program(HEDDLE_CLANG clang-22 REQUIRED)
find_program(HEDDLE_CLANGXX clang++-22 REQUIRED)

set(own_build ${PROJECT_BINARY_DIR}-clang)
set(library ${own_build}/lib/libheddle-runtime.so)
ExternalProject_Add(heddle_build SOURCE_DIR ${PROJECT_SOURCE_DIR} BINARY_DIR ${own_build}
  CMAKE_ARGS -D CMAKE_C_COMPILER=${HEDDLE_CLANG} -D CMAKE_CXX_COMPILER=${HEDDLE_CLANGXX} -D CMAKE_BUILD_TYPE=Release
             "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG" -D CMAKE_UNITY_BUILD=ON -D HEDDLE_TESTS=OFF
  BUILD_COMMAND ${CMAKE_COMMAND} --build <BINARY_DIR> --target heddle BUILD_BYPRODUCTS ${library} BUILD_ALWAYS ON
  INSTALL_COMMAND "")

add_library(Heddle::heddle SHARED IMPORTED GLOBAL)
set_target_properties(Heddle::heddle PROPERTIES IMPORTED_LOCATION ${library} INTERFACE_COMPILE_FEATURES cxx_std_20
                      INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/include)
add_dependencies(Heddle::heddle heddle_build)
