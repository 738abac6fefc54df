#include "compiler/cpu/pipeline.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/cpu/active_range.h"
#include "compiler/cpu/branchless.h"
#include "compiler/cpu/float_sums.h"
#include "compiler/cpu/halves.h"
#include "compiler/cpu/item_loops.h"
#include "compiler/cpu/launch_loops.h"
#include "compiler/cpu/lower_operations.h"
#include "compiler/cpu/masked_stores.h"
#include "compiler/cpu/masks.h"
#include "compiler/cpu/prefetch.h"
#include "compiler/cpu/private_memory.h"
#include "compiler/cpu/rare_paths.h"
#include "compiler/cpu/regions.h"
#include "compiler/cpu/register_order.h"
#include "compiler/cpu/retries.h"
#include "compiler/cpu/rounding.h"
#include "compiler/cpu/sub_groups.h"
#include "compiler/cpu/ternary_logic.h"
#include "compiler/cpu/vector_shapes.h"
#include "compiler/cpu/work_item.h"
#include "compiler/footprint/watch.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/index_types.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/scratch.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/argument_memory.h"
#include "compiler/kernel/bound_work.h"
#include "compiler/kernel/entry.h"
#include "compiler/kernel/pad_arrays.h"
#include "compiler/kernel/prove_indices.h"
#include "compiler/vectorise/guards.h"
#include "compiler/vectorise/lane.h"
#include "compiler/vectorise/memory_order.h"
#include "compiler/vectorise/pack.h"
#include "compiler/vectorise/row_walks.h"
#include "compiler/vectorise/transpose.h"
#include "compiler/vectorise/widen.h"
#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

// Not LLVM's standard pipeline: jump threading, partial redundancy elimination, partial unrolling and wide counters
// all help one work-item, and cost a pack its uniform branches, strides or lanes.
constexpr llvm::StringLiteral work_item_passes =
    "cgscc(function-attrs),function(sroa,infer-address-spaces,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop(loop-rotate),instcombine<no-verify-fixpoint>,loop(narrow-indvars,loop-deletion),"
    "loop-unroll<O3;no-partial;no-runtime;no-peeling;no-upperbound>,sroa,gvn<no-pre;no-load-pre>,memcpyopt,"
    "correlated-propagation,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg)";

constexpr llvm::StringLiteral launch_passes =
    "function(adce),always-inline,globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(licm),loop(indvars),early-cse<memssa>,instcombine<no-verify-fixpoint>,adce,"
    "simplifycfg)";

// Only sub-groups give a larger kernel packs of over two registers.
constexpr unsigned most_instructions_to_write_out = 1500;

llvm::Function& work_item_of(llvm::Module& module) { return *module.getFunction(work_item_name); }

// This regroups sums, which loses the promise that they do not overflow. So it waits until accesses have been joined.
void hoist_invariants(llvm::Function& work_item, const CpuTarget& target) {
  run_passes(work_item, "loop-mssa(licm),adce,simplifycfg", target.machine());
  run_pass("drop_single_item_facts", drop_single_item_facts, work_item);
}

// Whether every row loads the same data in a loop, as the rows of a matrix product do from the right-hand matrix.
bool rows_share_data(llvm::Function& work_item, const Specialisation& specialisation) {
  const unsigned down = dimension_order(specialisation)[1];
  const llvm::Argument* row = work_item.getArg(global_id_parameters + down);
  if (specialisation.by_group || row->use_empty()) return false;
  const Divergence divergence(work_item, {row, work_item.getArg(local_id_parameters + down)});
  return llvm::any_of(llvm::instructions(work_item), [&](const llvm::Instruction& instruction) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    return load && load->getPointerAddressSpace() == global_space &&
           divergence.schedule().loops().getLoopFor(load->getParent()) &&
           divergence.shape(load->getPointerOperand()).is_strided();
  });
}

// LLVM would hoist them all out of the loops over packs, and then have to keep them on the stack.
bool has_many_uniform_loads(llvm::Function& region, const SimdHardware& hardware) {
  const Divergence divergence(region);
  std::size_t count = 0;
  for (const llvm::Instruction& load : llvm::instructions(region))
    if (llvm::isa<llvm::LoadInst>(load) && llvm::getLoadStoreAddressSpace(&load) == local_space &&
        divergence.shape(&load).is_uniform() && !divergence.schedule().loops().getLoopFor(load.getParent()))
      count += component_types(load.getType()).size();
  return count > hardware.registers;
}

PackFunctions make_packs(llvm::Function& scalar, const Packing& packing, const SimdHardware& hardware) {
  if (packing.lanes == 1) {
    for (llvm::CallInst* lane : calls_in(scalar, lane_marker)) replace_and_erase(*lane, lane->getArgOperand(0));
    return {&scalar};
  }
  constexpr unsigned most_tiny_instructions = 32;
  PackFunctions packs{.is_tiny = scalar.size() == 1 && scalar.getInstructionCount() <= most_tiny_instructions};
  const Divergence divergence(scalar);
  if (llvm::Function* guarded =
          packing.has_full_packs ? run_pass("with_path_for_whole_packs", with_path_for_whole_packs, scalar) : nullptr) {
    packs.full_pack = &run_pass("widen", widen, *guarded, Divergence(*guarded), hardware, packing.lanes, nullptr);
    guarded->eraseFromParent();
  } else if (packing.has_full_packs) {
    packs.full_pack = &run_pass("widen", widen, scalar, divergence, hardware, packing.lanes, nullptr);
  }
  if (packing.has_tail)
    packs.tail =
        &run_pass("widen", widen, scalar, divergence, hardware, packing.lanes, scalar.getArg(active_lanes_parameter));
  return packs;
}

PackedRegion pack_region(const Region& region, const PackedKernel& kernel, bool has_barriers, const Packing& packing,
                         const SimdHardware& hardware) {
  llvm::Function& scalar = *region.function;
  scalar.addFnAttr(llvm::Attribute::AlwaysInline);
  scalar.removeParamAttr(block_parameter, llvm::Attribute::NoAlias);  // The caller says so, at no cost in metadata.
  PackedRegion packed{.successors = region.successors};
  packed.hoists = !has_barriers || !has_many_uniform_loads(scalar, hardware);
  const Specialisation& specialisation = kernel.specialisation;
  if (packing.rows > 1) {
    const std::uint64_t frames_in_a_row =
        has_barriers ? divide_up(specialisation.local_size->at(specialisation.lane_dimension), packing.lanes) : 1;
    const auto steps = row_steps(specialisation, frames_in_a_row * kernel.frame.bytes());
    if (!has_barriers || loads_shared_by_rows(scalar, steps) != SharedLoads::few || waits_on_latency(scalar))
      if (llvm::Function* jammed = run_pass("jam_rows", jam_rows, scalar, steps, packing.rows, !has_barriers))
        packed.jammed = make_packs(*jammed, packing, hardware);
  }
  // A group's rows are a whole number of jams; those of a band may not be.
  if (!packed.jammed || !specialisation.by_group) packed.one_row = make_packs(scalar, packing, hardware);
  return packed;
}

void choose_shuffles(llvm::Function& pack, unsigned lanes, const SimdHardware& hardware) {
  run_pass("keep_memory_order", keep_memory_order, pack, lanes);
  // Processors with mask registers can also pick freely from two registers, which LLVM makes good use of.
  if (!hardware.has_mask_registers) run_pass("transpose_by_chunks", transpose_by_chunks, pack, lanes);
}

// gdb takes an inlined function's lowest address for its start, and in a loop that may be in a block that never runs.
void keep_out_of_line(llvm::Function& region) {
  region.removeFnAttr(llvm::Attribute::AlwaysInline);
  region.addFnAttr(llvm::Attribute::NoInline);
}

}  // namespace

PreparedKernel prepare_kernel(const llvm::Module& alone, const KernelInfo& kernel, const Specialisation& specialisation,
                              const CpuTarget& target, const Configuration& configuration, Dump& dump) {
  PreparedKernel prepared{specialisation, llvm::CloneModule(alone), nullptr, {}, "HEDDLE_SIMD=none"};
  llvm::Module& module = *prepared.scalar;
  run_pass("decide_contraction", decide_contraction, module, target.simd());
  run_pass("forget_alignments", forget_alignments, module);
  llvm::Function& entry = make_entry(module, kernel, dump, specialisation.formats, configuration.checks_kernels);
  run_pass("fuse_float_sums", fuse_float_sums, entry);
  const bool rounds_alike = run_pass("decide_rounding", decide_rounding, module, target.simd());
  if (configuration.reports_accesses) run_pass("report_accesses", footprint::report_accesses, module);
  run_pass("forget_volatile_ids", forget_volatile_ids, entry);
  run_pass("plan_sub_groups", plan_sub_groups, entry, kernel, configuration.simd, prepared);
  if (specialisation.is_brief && prepared.hints.packs_sub_groups) return prepared;  // No code will be made of it.
  prepared.hints.work = run_pass("bound_work", bound_work, entry);
  if (specialisation.is_unaliased) run_pass("set_arguments_apart", set_arguments_apart, entry, kernel);
  if (!specialisation.indices_wrap) prepared.hints.index_checks = run_pass("prove_indices", prove_indices, entry);
  llvm::Function& work_item = run_pass("make_work_item", make_work_item, entry, prepared.specialisation);
  target.adopt(module);
  const llvm::AttributeList declared = work_item.getAttributes();
  run_passes(module, work_item_passes, target.machine());
  work_item.setAttributes(declared);  // LLVM has inferred that the frame is unused, which is about to change.
  run_pass("promote_accumulators", promote_accumulators, work_item, *target.machine());
  if (configuration.simd != SimdLimit::none) run_pass("outline_retries", outline_retries, work_item);
  dump.after("work-item", module);

  if (prepared.hints.packs_sub_groups || (configuration.simd != SimdLimit::none && !specialisation.is_brief)) {
    prepared.to_widen = llvm::CloneModule(module);
    llvm::Function& to_widen = work_item_of(*prepared.to_widen);
    run_pass("unroll_row_walks", unroll_row_walks, to_widen, *target.machine());
    run_pass("index_by_one_type", index_by_one_type, to_widen);
    run_passes(to_widen, "load-store-vectorizer", target.machine());
    // With no target, all the masked accesses by which that pass bridges gaps are split again.
    run_passes(to_widen, "scalarize-masked-mem-intrin,scalarizer,instsimplify,early-cse,adce");
    hoist_invariants(to_widen, target);
    dump.after("scalarise", *prepared.to_widen);
  }
  hoist_invariants(work_item, target);
  if (prepared.to_widen && !prepared.hints.packs_sub_groups)
    choose_vector_shapes(prepared, target.simd(), configuration.always_vectorise);
  find_tuning_hints(work_item, rounds_alike, prepared.hints);
  return prepared;
}

LaunchModule build_launch(const PreparedKernel& prepared, const KernelInfo& kernel, const Packing& packing,
                          const CpuTarget& target, Dump& dump) {
  LaunchModule launch{llvm::CloneModule(packing.lanes == 1 ? *prepared.scalar : *prepared.to_widen)};
  llvm::Module& module = *launch.module;
  if (packing.lanes > 1)
    run_pass("simplify_ids", simplify_ids, work_item_of(module), prepared.specialisation, packing.lanes);
  if (packing.lanes > 2 * target.simd().word_lanes() &&
      work_item_of(module).getInstructionCount() > most_instructions_to_write_out)
    work_item_of(module).addFnAttr(compact_attribute);
  Frame frame;
  run_pass("place_private_variables", place_private_variables, work_item_of(module), packing.lanes, frame);
  const Regions split = run_pass("split_into_regions", split_into_regions, work_item_of(module), packing.lanes, frame);
  launch.frames.fixed_bytes = 3 * scratch_margin_bytes + max_alignment + frame.alignment().value();
  const bool has_barriers = split.regions.size() > 1;
  if (has_barriers)
    launch.frames.bytes_per_pack = frame.bytes();
  else
    launch.frames.fixed_bytes += packing.rows * frame.bytes();
  dump.after("regions", module);

  PackedKernel packed{kernel, prepared.specialisation, {packing.lanes, packing.rows}, {}, split.carried_bytes, frame};
  packed.rows_share_data = rows_share_data(*split.regions.front().function, prepared.specialisation);
  if (!prepared.specialisation.by_group)
    packed.active_range =
        run_pass("make_active_range", make_active_range, *split.regions.front().function, prepared.specialisation);
  for (const Region& region : split.regions)
    packed.regions.push_back(pack_region(region, packed, has_barriers, packing, target.simd()));
  launch.entry = &run_pass("build_launch_loops", build_launch_loops, module, packed);
  target.adopt(module);
  run_pass("lower_operations", lower_operations, module, target.simd());
  dump.after("widen", module);
  llvm::for_each(module, verify);

  run_passes(module, "function(sroa,adce)", target.machine());
  if (packing.lanes == 1 && prepared.to_widen)
    for (const Region& region : split.regions)
      run_pass("vectorise_loops", vectorise_loops, *region.function, *target.machine());
  if (!prepared.to_widen && !module.debug_compile_units().empty())
    for (const Region& region : split.regions) keep_out_of_line(*region.function);
  for (const PackedRegion& region : packed.regions)
    for (llvm::Function* pack :
         {region.one_row.full_pack, region.one_row.tail, region.jammed.full_pack, region.jammed.tail})
      if (pack && packing.lanes > 1) choose_shuffles(*pack, packing.lanes, target.simd());
  run_passes(module, launch_passes, target.machine());
  for (llvm::Function& function : module)
    if (!function.isDeclaration())
      run_pass("compute_halves_as_floats", compute_halves_as_floats, function, target.simd());
  if (packing.lanes == 1) run_pass("store_without_branches", store_without_branches, *module.getFunction(parts_name));
  run_pass("sink_into_branches", sink_into_branches, *module.getFunction(parts_name));
  run_pass("sink_into_rare_paths", sink_into_rare_paths, *module.getFunction(parts_name));
  if (target.simd().register_bits == 256)
    run_pass("spare_registers_in_rare_calls", spare_registers_in_rare_calls, *module.getFunction(parts_name));
  run_on_each_function("prefetch_long_steps", prefetch_long_steps, module);
  if (packing.lanes > 1 && !target.simd().has_mask_registers)
    run_pass("keep_masks_wide", keep_masks_wide, *module.getFunction(parts_name));
  if (target.simd().has_mask_registers)
    run_pass("hide_constant_store_masks", hide_constant_store_masks, *module.getFunction(parts_name));
  run_pass("join_bitwise_logic", join_bitwise_logic, *module.getFunction(parts_name), target.simd());
  if (packing.lanes > 1)
    run_pass("order_for_registers", order_for_registers, *module.getFunction(parts_name), target.simd());
  run_pass("pad_tables", pad_tables, module);
  dump.after("optimise", module);
  return launch;
}

}  // namespace heddle::compiler
