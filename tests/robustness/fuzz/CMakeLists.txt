# libFuzzer targets for our parsers. Each compiles its own copy of the parser, which reports coverage.
#
# For a longer run:
#   cmake --preset asan && cmake --build build-asan --target fuzz_printf
#   build-asan/bin/fuzz_printf -dict=tests/robustness/fuzz/words.dict -len_control=0 -max_len=512 -max_total_time=600
# fuzz_binary covers our container, and not LLVM's reader of bitcode.
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# heddle_fuzzer(NAME SOURCES file... [LIBRARIES target...] [ARGUMENTS word...]): builds bin/fuzz_NAME. CTest gives it a
# short, seeded run. Without ASan it is not built, but clang-tidy still reads it.
function(heddle_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;ARGUMENTS")
  if(NOT HEDDLE_SANITIZE MATCHES address)
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
    target_include_directories(fuzz_${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
    return()
  endif()
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz_${name} ${name}.cpp ${arg_SOURCES})
  target_include_directories(fuzz_${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_options(fuzz_${name} PRIVATE -O1 -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_${name} PRIVATE fmt::fmt ${arg_LIBRARIES})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=5000 -len_control=0 -max_len=512
           -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict ${arg_ARGUMENTS})
endfunction()

heddle_fuzzer(binary SOURCES icd/core/binary.cpp icd/core/error.cpp LIBRARIES ZLIB::ZLIB)
heddle_fuzzer(cache_entry SOURCES compiler/cache/disk_cache.cpp LIBRARIES LLVMSupport)
heddle_fuzzer(models SOURCES runtime/models/model_file.cpp runtime/models/models.cpp runtime/models/timings.cpp
              LIBRARIES heddle_support nlohmann_json::nlohmann_json)
heddle_fuzzer(options SOURCES compiler/frontend/option_words.cpp compiler/frontend/options.cpp LIBRARIES LLVMSupport)
heddle_fuzzer(printf SOURCES compiler/builtins/printf_format.cpp)
heddle_fuzzer(settings SOURCES support/log.cpp support/settings.cpp)

get_property(spirv_sources GLOBAL PROPERTY heddle_spirv_sources)
list(JOIN spirv_seed_files "," spirv_seed_files)
heddle_fuzzer(spirv ARGUMENTS -runs=2000 -max_len=65536 -seed_inputs=${spirv_seed_files}
  SOURCES ${spirv_sources} compiler/frontend/module_limits.cpp compiler/frontend/option_words.cpp
          compiler/frontend/options.cpp
  LIBRARIES heddle_back_end)
target_include_directories(fuzz_spirv SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
add_dependencies(fuzz_spirv heddle_spirv_seeds)
