find_package(Boost REQUIRED) # Headers only.

add_library(heddle_support STATIC log.cpp memory_reserve.cpp modules.cpp recycled.cpp serial_thread.cpp settings.cpp
            threads.cpp)
target_link_libraries(heddle_support PUBLIC Boost::headers fmt::fmt Threads::Threads)
# Each of our libraries has a reserve: see memory_reserve.h.
set(is_library $<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>)
foreach(function malloc _Znwm _ZnwmSt11align_val_t _ZnwmSt11align_val_tRKSt9nothrow_t)
  target_link_options(heddle_support INTERFACE $<${is_library}:LINKER:--wrap=${function}>)
endforeach()

if(HEDDLE_TESTS)
  heddle_test(support_test SOURCES settings_test.cpp LIBRARIES heddle_support)
endif()
