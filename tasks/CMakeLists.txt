add_library(heddle_tasks OBJECT attachments.cpp box_set.cpp data.cpp driving.cpp expansion.cpp failures.cpp holds.cpp
            homes.cpp opencl.cpp order.cpp root.cpp roots_in_use.cpp submission.cpp type.cpp waiting.cpp work.cpp
            workers.cpp)
target_precompile_headers(heddle_tasks PRIVATE <algorithm> <chrono> <functional> <list> <map> <memory> <mutex> <span>
                          <stop_token> <string> <thread> <vector> <boost/container/small_vector.hpp>
                          <boost/intrusive/list.hpp> <fmt/core.h>)
target_link_libraries(heddle_tasks PRIVATE heddle_icd)
target_link_libraries(heddle_library PRIVATE heddle_tasks)

# What other projects see: Heddle::heddle, by find_package or FetchContent, and heddle.pc.
add_library(Heddle::heddle ALIAS heddle_library)
set_target_properties(heddle_library PROPERTIES EXPORT_NAME heddle)
target_compile_features(heddle_library INTERFACE cxx_std_20)
target_include_directories(heddle_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Heddle)
write_basic_package_version_file(HeddleConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT Heddle NAMESPACE Heddle:: FILE HeddleConfig.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/HeddleConfigVersion.cmake DESTINATION ${package})
file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(heddle.pc.in heddle.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heddle.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT HEDDLE_TESTS)
  return()
endif()

set(settings OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/vendors/ HEDDLE_CACHE=0 HEDDLE_CPUS=3)
heddle_test(tasks_test SOURCES data_test.cpp growth_test.cpp misuse_test.cpp nested_programs_test.cpp
            recursion_test.cpp task_test.cpp
            LIBRARIES Heddle::heddle OpenCL::OpenCL ENVIRONMENT ${settings} HEDDLE_GPUS=0)
add_dependencies(tasks_test heddle)
add_test(NAME tasks_test_on_one_core COMMAND tasks_test --gtest_filter=Recursion.*)
set_tests_properties(tasks_test_on_one_core PROPERTIES TIMEOUT 600 ENVIRONMENT "${settings};HEDDLE_CPUS=1;HEDDLE_GPUS=0")
if(TARGET heddle_standin)
  target_sources(tasks_test PRIVATE gpu_test.cpp)
  target_link_libraries(tasks_test PRIVATE heddle_standin)
  add_test(NAME tasks_test_on_standin COMMAND tasks_test)
  set_tests_properties(tasks_test_on_standin PROPERTIES TIMEOUT 600 ENVIRONMENT "${settings};STANDIN_GPUS=2")
endif()

add_test(NAME tasks_mistakes COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I ${PROJECT_SOURCE_DIR}/include
                                     ${CMAKE_CURRENT_SOURCE_DIR}/mistakes_test.cpp)
set_tests_properties(tasks_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
                     "needs an access mode.*a value is copied.*const data can only be read.*as bytes")
