find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

# What users of the compiler link. It looks for the library beside the file that it is linked into.
add_library(heddle_compiler_loader STATIC loader.cpp)
target_link_libraries(heddle_compiler_loader PUBLIC heddle_support PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(heddle_compiler_loader PRIVATE HEDDLE_COMPILER_LIBRARY="$<TARGET_FILE_NAME:heddle_compiler>")

# All but the front ends and the library's entry. The tests on IR link these too. A folder includes only those before it:
# cache, ir, service, builtins, frontend, spirv, check, kernel, footprint, vectorise, ptx, cpu, jit, tune.
add_library(heddle_back_end OBJECT
  executable.cpp
  cache/disk_cache.cpp
  ir/access.cpp ir/context.cpp ir/dump.cpp ir/index_types.cpp ir/large_stack.cpp ir/mappable_memory.cpp ir/passes.cpp
  ir/atomic_loop.cpp ir/reducible.cpp ir/units.cpp ir/uses.cpp
  service/fork.cpp service/service.cpp
  kernel/addresses.cpp kernel/argument_memory.cpp kernel/assembly.cpp kernel/bound_work.cpp kernel/bounded_conversions.cpp
  kernel/components.cpp kernel/describe.cpp kernel/entry.cpp
  kernel/formats.cpp kernel/harden.cpp kernel/inline.cpp kernel/interval_program.cpp kernel/intervals.cpp kernel/known_spaces.cpp kernel/lane_dimension.cpp
  kernel/linked_program.cpp kernel/local_memory.cpp kernel/member_pointers.cpp
  kernel/pad_arrays.cpp kernel/prove_indices.cpp
  kernel/sub_groups.cpp kernel/unroll_hints.cpp
  vectorise/across_lanes.cpp vectorise/array_views.cpp vectorise/lock_step.cpp vectorise/rehearsal.cpp
  vectorise/divergence.cpp vectorise/guards.cpp vectorise/memory.cpp vectorise/memory_order.cpp
  vectorise/operations.cpp vectorise/pack.cpp vectorise/per_lane.cpp vectorise/places.cpp vectorise/row_walks.cpp
  vectorise/schedule.cpp vectorise/shape.cpp vectorise/strides.cpp vectorise/waiting.cpp vectorise/widen.cpp
  vectorise/lane_bits.cpp vectorise/transpose.cpp vectorise/width.cpp vectorise/window.cpp
  cpu/active_range.cpp cpu/barriers.cpp cpu/carry.cpp cpu/item_loops.cpp cpu/jam.cpp cpu/launch_loops.cpp cpu/lower_operations.cpp cpu/masked_stores.cpp
  cpu/masks.cpp cpu/pipeline.cpp cpu/prefetch.cpp cpu/private_memory.cpp cpu/regions.cpp cpu/retries.cpp cpu/rounding.cpp
  cpu/sub_groups.cpp cpu/target.cpp cpu/ternary_logic.cpp cpu/tuning_hints.cpp cpu/vector_shapes.cpp cpu/work_item.cpp
  cpu/branchless.cpp cpu/counters.cpp cpu/halves.cpp cpu/rare_paths.cpp cpu/register_order.cpp cpu/turns.cpp cpu/x86.cpp
  cpu/float_sums.cpp
  jit/generator.cpp jit/host.cpp jit/library.cpp jit/variables.cpp
  tune/choose_variant.cpp tune/kernel_code.cpp tune/program.cpp tune/race.cpp tune/substitute.cpp
  tune/tuned_variant.cpp tune/usage.cpp)
target_include_directories(heddle_back_end SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_precompile_headers(heddle_back_end PRIVATE llvm_headers.h)
target_compile_options(heddle_back_end PUBLIC $<$<CONFIG:Release>:-O1>) # The time is spent inside LLVM.
llvm_map_components_to_libnames(back_end_libraries nativecodegen NVPTXCodeGen NVPTXDesc NVPTXInfo
    ${LLVM_NATIVE_ARCH}AsmParser OrcJIT Passes Linker BitWriter)
target_link_libraries(heddle_back_end PUBLIC ${back_end_libraries} heddle_support)

# LLVM and Clang are linked statically and hidden: the host process may hold another LLVM, inside another platform.
add_library(heddle_compiler SHARED
  library.cpp
  frontend/allocation_meter.cpp frontend/assembly_operands.cpp frontend/budget.cpp
  frontend/builtin_lookup.cpp frontend/clang.cpp frontend/compile.cpp
  frontend/empty_assembly.cpp frontend/files_seen.cpp frontend/hidden_header.cpp frontend/intel_functions.cpp
  frontend/module_limits.cpp frontend/option_words.cpp frontend/options.cpp frontend/source_limits.cpp)
set_target_properties(heddle_compiler PROPERTIES OUTPUT_NAME heddle-compiler)
set_source_files_properties(frontend/hidden_header.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS
  HEDDLE_OPENCL_BASE_HEADER="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h")
target_precompile_headers(heddle_compiler REUSE_FROM heddle_back_end)
# Clang's own CMake package would bring in the shared LLVM, so its archives are named by path.
set(clang_libraries CodeGen Frontend Driver Options Parse Serialization Sema APINotes Edit AnalysisLifetimeSafety
    Analysis ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_libraries REPLACE .+ ${LLVM_LIBRARY_DIR}/libclang\\0.a)
llvm_map_components_to_libnames(front_end_libraries Coverage FrontendDriver FrontendHLSL FrontendOpenMP LTO Option
    Plugins WindowsDriver)
target_link_libraries(heddle_compiler PRIVATE heddle_back_end ${clang_libraries} ${front_end_libraries})
target_link_options(heddle_compiler PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--wrap=__cxa_atexit LINKER:--as-needed LINKER:-Bsymbolic)
# See frontend/allocation_meter.cpp and frontend/source_limits.cpp.
foreach(function calloc realloc free _Znam _ZnwmRKSt9nothrow_t _ZdlPv _ZdlPvm _ZdaPv _ZdaPvm _ZdlPvSt11align_val_t
        _ZdlPvmSt11align_val_t
        _ZN5clang4Sema13ActOnInitListENS_14SourceLocationEN4llvm15MutableArrayRefIPNS_4ExprEEES1_)
  target_link_options(heddle_compiler PRIVATE LINKER:--wrap=${function})
endforeach()
if(NOT HEDDLE_SANITIZE)
  target_link_options(heddle_compiler PRIVATE LINKER:--no-undefined)
endif()
install(TARGETS heddle_compiler LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

include(builtins/sources.cmake)
include(check/sources.cmake)
include(footprint/sources.cmake)
include(ptx/sources.cmake)
include(spirv/sources.cmake)

if(HEDDLE_TESTS)
  heddle_test(compiler_test
    SOURCES background_test.cpp cache/disk_cache.cpp cache/disk_cache_test.cpp cpu/half_kernel_test.cpp
            cpu/kernel_test.cpp cpu/patterns_test.cpp cpu/sub_groups_test.cpp
            jit/variables_test.cpp kernel/describe_test.cpp kernel/formats_test.cpp kernel/intervals_test.cpp testing/runner.cpp
            tune/early_start_test.cpp tune/tuning_test.cpp vectorise/equivalence_test.cpp
    LIBRARIES heddle_compiler_loader LLVMSupport)
  set_source_files_properties(cache/disk_cache_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(compiler_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  set_target_properties(compiler_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  add_dependencies(compiler_test heddle_compiler)
endif()

# These tests are linked with the compiler's own objects. They name x86 processors, though they run no code.
if(HEDDLE_TESTS AND LLVM_NATIVE_ARCH STREQUAL X86)
  add_executable(passes_test
    cpu/jam_test.cpp cpu/masks_test.cpp cpu/prefetch_test.cpp cpu/regions_test.cpp cpu/ternary_logic_test.cpp
    cpu/float_sums_test.cpp cpu/halves_test.cpp cpu/lower_operations_test.cpp cpu/rare_paths_test.cpp
    cpu/register_order_test.cpp kernel/known_spaces_test.cpp
    ir/passes_test.cpp service/service_test.cpp testing/ir_fixture.cpp vectorise/divergence_test.cpp
    vectorise/guards_test.cpp vectorise/memory_order_test.cpp vectorise/memory_test.cpp vectorise/row_walks_test.cpp
    vectorise/across_lanes_test.cpp vectorise/schedule_test.cpp vectorise/widen_test.cpp vectorise/width_test.cpp)
  target_link_libraries(passes_test PRIVATE heddle_back_end LLVMAsmParser GTest::gmock_main)
  target_precompile_headers(passes_test REUSE_FROM heddle_back_end)
  target_compile_options(passes_test PRIVATE -fPIC) # As the precompiled header has it.
  set_target_properties(passes_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  add_test(NAME passes_test COMMAND passes_test)
  set_tests_properties(passes_test PROPERTIES TIMEOUT 600)
endif()
