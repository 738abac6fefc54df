# HEDDLE_CHECK=kernels, and what -g gives to gdb and perf.
target_sources(heddle_back_end PRIVATE check/debug_lines.cpp check/debug_loader.cpp check/instrument.cpp
               check/monitor.cpp)
set_source_files_properties(check/monitor.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
