#include "compiler/cpu/vector_shapes.h"

#include "compiler/cpu/item_loops.h"
#include "compiler/cpu/private_memory.h"
#include "compiler/cpu/work_item.h"
#include "compiler/ir/passes.h"
#include "compiler/vectorise/schedule.h"
#include "compiler/vectorise/width.h"

namespace heddle::compiler {
namespace {

// Each row is a copy of the code, which must be compiled.
constexpr unsigned most_instructions_to_jam = 1500;
constexpr unsigned words_in_a_line = 16;

bool has_narrow_groups(const Specialisation& specialisation, unsigned lanes) {
  return specialisation.by_group && specialisation.local_size &&
         specialisation.local_size->at(specialisation.lane_dimension) <= lanes;
}

unsigned narrowest_pack(const Specialisation& specialisation, const SimdHardware& hardware) {
  constexpr std::uint64_t least_lanes = 4;
  if (!has_narrow_groups(specialisation, hardware.word_lanes())) return hardware.word_lanes();
  return static_cast<unsigned>(
      llvm::bit_ceil(std::max(specialisation.local_size->at(specialisation.lane_dimension), least_lanes)));
}

unsigned simplified_ids(const PreparedKernel& prepared, unsigned lanes) {
  const std::unique_ptr<llvm::Module> trial = llvm::CloneModule(*prepared.to_widen);
  return simplify_ids(*trial->getFunction(work_item_name), prepared.specialisation, lanes);
}

Loops loops_of(const PreparedKernel& prepared) {
  llvm::Function& work_item = *prepared.scalar->getFunction(work_item_name);
  if (llvm::LoopInfo(llvm::DominatorTree(work_item)).empty()) return Loops::none;
  canonicalise(work_item);
  return classify_loops(work_item);
}

}  // namespace

std::array<RowStep, 3> row_steps(const Specialisation& specialisation, std::uint64_t frame_bytes) {
  const unsigned down = dimension_order(specialisation)[1];
  return {{{local_id_parameters + down, 1}, {global_id_parameters + down, 1}, {frame_parameter, frame_bytes}}};
}

void choose_vector_shapes(PreparedKernel& prepared, const SimdHardware& hardware, bool always_vectorise) {
  const std::unique_ptr<llvm::Module> trial = llvm::CloneModule(*prepared.to_widen);
  llvm::Function& item = *trial->getFunction(work_item_name);
  const unsigned narrowest = narrowest_pack(prepared.specialisation, hardware);
  const unsigned simplified = run_pass("simplify_ids", simplify_ids, item, prepared.specialisation, narrowest);
  Frame frame;
  run_pass("place_private_variables", place_private_variables, item, hardware.word_lanes(), frame);
  run_pass("canonicalise", canonicalise, item);
  Widths widths = choose_widths(item, hardware, always_vectorise, !prepared.specialisation.constants.empty());
  if (!always_vectorise) allow_for_vector_types(*prepared.scalar->getFunction(work_item_name), hardware, widths);
  if (simplified != 0 && widths.lanes.front() > narrowest &&
      simplified_ids(prepared, widths.lanes.front()) < simplified) {
    llvm::erase(widths.lanes, hardware.word_lanes());
    widths.lanes.insert(widths.lanes.begin(), hardware.word_lanes());
    widths.reason = "wider packs would span the fields of its ids";
  }
  prepared.width_reason = widths.reason;
  if (!always_vectorise) prepared.hints.loops = loops_of(prepared);
  if (prepared.hints.loops == Loops::vectorise && !llvm::is_contained(widths.lanes, 1U))
    widths.lanes.insert(widths.lanes.begin() + 1, 1);

  llvm::SmallVector<VectorShape> shapes;
  for (const unsigned lanes : widths.lanes) shapes.push_back({lanes});
  const auto steps = row_steps(prepared.specialisation, frame.bytes());
  const bool has_rows = !item.getArg(steps[0].parameter)->use_empty() || !item.getArg(steps[1].parameter)->use_empty();
  const bool may_jam = has_rows && llvm::any_of(widths.lanes, [](unsigned lanes) { return lanes > 1; }) &&
                       item.getInstructionCount() <= most_instructions_to_jam;
  const unsigned one_register = hardware.word_lanes();
  const unsigned packs = llvm::bit_floor(std::clamp(static_cast<unsigned>(widths.fitting), 1U, 16U));
  const SharedLoads shared = may_jam ? loads_shared_by_rows(item, steps) : SharedLoads::few;
  // A row of a pack covers a cache line before there is a second row.
  const unsigned rows = std::min(std::max(packs * one_register / words_in_a_line, std::min(packs, 2U)), 4U);
  if (shared == SharedLoads::scattered && !always_vectorise) {
    shapes.insert(shapes.begin(), {{one_register, 4}, {one_register, 8}});
    prepared.width_reason = "its rows gather the same data";
  } else if (may_jam && (always_vectorise || shared == SharedLoads::blocks)) {
    if (rows == 1 && !always_vectorise) {
      shapes.insert(shapes.begin() + 1, {one_register / 2, 2});
    } else {
      const VectorShape first{one_register * packs / rows, std::max(rows, 2U)};
      shapes.insert(shapes.begin(), {first, {std::max(first.lanes / 2, one_register), 2 * first.rows}});
      prepared.width_reason = "its rows load the same data";
    }
  } else if (may_jam && rows > 1 && has_narrow_groups(prepared.specialisation, one_register) &&
             waits_on_latency(item)) {
    shapes.insert(shapes.begin() + 1, {one_register, rows});
  }
  llvm::copy(llvm::ArrayRef(shapes).take_front(prepared.hints.shapes.size()), prepared.hints.shapes.begin());
}

std::string describe_packing(const KernelInfo& kernel, const PreparedKernel& prepared, const Packing& packing) {
  const auto rows = [](unsigned count) { return count > 1 ? fmt::format(", {} rows at once", count) : ""; };
  const VectorShape first = prepared.hints.shapes.front();
  return fmt::format("{}: {} work-items a pack along dimension {}{} in this launch; the first choice is {}{} ({})\n",
                     kernel.name, packing.lanes, prepared.specialisation.lane_dimension, rows(packing.rows),
                     first.lanes, rows(first.rows), prepared.width_reason);
}

}  // namespace heddle::compiler
