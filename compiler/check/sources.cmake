# HEDDLE_CHECK=kernels, and what -g gives to gdb and perf.
target_sources(heddle_back_end PRIVATE check/caller.cpp check/debug_lines.cpp check/debug_loader.cpp
               check/instrument.cpp check/marks.cpp check/objects.cpp check/padding.cpp check/unset_values.cpp)

# The host's half has no LLVM in it, and runs at every access of a checked kernel, so it is optimised in full.
add_library(heddle_monitor OBJECT check/bugs.cpp check/history.cpp check/monitor.cpp check/order.cpp check/watcher.cpp)
target_link_libraries(heddle_monitor PRIVATE heddle_support)
target_link_libraries(heddle_back_end INTERFACE $<TARGET_OBJECTS:heddle_monitor> heddle_monitor)
