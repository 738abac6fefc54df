find_package(ZLIB REQUIRED)

add_library(heddle_icd OBJECT
  api/absent.cpp api/buffer_commands.cpp api/build.cpp api/command_buffer.cpp
  api/context.cpp api/device.cpp api/device_info.cpp
  api/dispatch.cpp api/event.cpp api/guarded.cpp api/image.cpp api/image_commands.cpp api/kernel.cpp api/launch.cpp
  api/memory.cpp api/memory_flags.cpp api/platform.cpp api/program.cpp api/queue.cpp api/sampler.cpp api/svm.cpp
  api/usm.cpp api/variables.cpp
  core/allocation_pacer.cpp
  core/binary.cpp core/command.cpp core/device.cpp core/device_search.cpp
  core/error.cpp core/event.cpp core/handle_table.cpp core/image.cpp
  core/image_format.cpp core/kernel.cpp core/memory.cpp core/nd_range.cpp core/program.cpp core/region.cpp
  core/svm.cpp)
target_include_directories(heddle_icd SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_compile_definitions(heddle_icd PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(heddle_icd PRIVATE <algorithm> <chrono> <functional> <map> <memory> <mutex> <span> <string>
                          <vector> <boost/container/small_vector.hpp> <boost/intrusive/list.hpp> <fmt/core.h>
                          core/opencl.h)
target_link_libraries(heddle_icd PUBLIC heddle_platform heddle_compiler_loader ZLIB::ZLIB)

# libheddle-runtime.so has all the code, and tasks/ adds its own. It is never unloaded, as its threads would outlive it.
add_library(heddle_library SHARED)
set_target_properties(heddle_library PROPERTIES OUTPUT_NAME heddle-runtime)
target_link_libraries(heddle_library PRIVATE heddle_icd)
target_link_options(heddle_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-z,nodelete)
if(NOT HEDDLE_SANITIZE)
  target_link_options(heddle_library PRIVATE LINKER:--no-undefined)
endif()
add_dependencies(heddle_library heddle_compiler)

# libheddle.so, which the loader opens.
add_library(heddle SHARED loader_entries.cpp)
target_include_directories(heddle SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(heddle PRIVATE heddle_library)
set_target_properties(heddle PROPERTIES INSTALL_RPATH $ORIGIN BUILD_RPATH_USE_ORIGIN ON)
foreach(folder ${PROJECT_BINARY_DIR} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/heddle) # The second is for `heddle run`.
  file(GENERATE OUTPUT ${folder}/vendors/heddle.icd CONTENT "$<TARGET_FILE:heddle>\n")
endforeach()

install(TARGETS heddle LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS heddle_library EXPORT Heddle LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/heddle TYPE INCLUDE)
install(CODE "set(library [[${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:heddle>]])
              set(staging [[${CMAKE_CURRENT_BINARY_DIR}]])")
install(SCRIPT install_vendors_file.cmake)

if(HEDDLE_TESTS)
  heddle_test(icd_test SOURCES api/dispatch_test.cpp core/allocation_pacer_test.cpp
              core/binary_test.cpp core/nd_range_test.cpp core/region_test.cpp
              LIBRARIES heddle_icd)
endif()
