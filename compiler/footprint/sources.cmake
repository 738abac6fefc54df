set(evaluator footprint/arithmetic.cpp footprint/coverage.cpp footprint/evaluate.cpp footprint/interpreter.cpp
    footprint/region.cpp)
target_sources(heddle_back_end PRIVATE ${evaluator} footprint/analyse.cpp footprint/footprints.cpp footprint/terms.cpp
               footprint/watch.cpp)
# These run at an enqueue, and have no LLVM in them.
set_source_files_properties(${evaluator} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O2)
