add_library(heddle_support STATIC log.cpp modules.cpp settings.cpp)
target_link_libraries(heddle_support PUBLIC fmt::fmt Threads::Threads)

if(HEDDLE_TESTS)
  heddle_test(support_test SOURCES settings_test.cpp LIBRARIES heddle_support)
endif()
