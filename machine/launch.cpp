#include "machine/launch.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>

#include "machine/footprint_check.h"
#include "machine/hardware.h"
#include "machine/kernel_record.h"
#include "machine/kernel_work.h"
#include "machine/ptx_variant.h"
#include "runtime/stream.h"
#include "support/arithmetic.h"
#include "support/settings.h"

namespace heddle::machine {
namespace {

using compiler::Groups;
using compiler::LaunchHeader;
using runtime::Access;
using runtime::Location;
using runtime::Mode;
using runtime::NodeId;
using runtime::Stream;

constexpr std::size_t printf_buffer_field = offsetof(LaunchHeader, printf_buffer);
constexpr std::size_t printf_count_bytes = 8;
// A link moves about this much in the time that starting a transfer takes.
constexpr std::uint64_t bytes_like_one_transfer = 64 << 10;

// On each core. They take a few milliseconds at worst, and most often some tens of microseconds.
constexpr double brief_instructions = 1 << 23;
constexpr double tiny_instructions = 1 << 15;  // In all: some microseconds.

bool checks_footprints() { return settings().check == Check::footprints; }

}  // namespace

KernelWork::KernelWork(Program& program, compiler::KernelId kernel, std::span<const std::byte> block,
                       std::span<const Binding> bindings)
    : program_(&program),
      kernel_(kernel),
      info_(program.executable().kernels()[kernel.index()]),
      record_(program.record(kernel)),
      bindings_(bindings.begin(), bindings.end()),
      storage_(block.size() + compiler::max_alignment, boost::container::default_init) {
  void* start = storage_.data();
  std::size_t room = storage_.size();
  block_ = {static_cast<std::byte*>(std::align(compiler::max_alignment, block.size(), start, room)), block.size()};
  std::memcpy(block_.data(), block.data(), block_.size());
}

KernelWork::KernelWork(const Launch& launch)
    : KernelWork(launch.program, launch.kernel, launch.block, launch.bindings) {
  awaits_code_ = launch.awaits_code;
  // A buffer that holds addresses may lead anywhere, even as distances from itself.
  bool reaches_further = launch.uses_host_pointers || info_.follows_addresses;
  for (const Binding& binding : bindings_) {
    runtime::Handle& handle = *binding.slice.start.handle();
    if (info_.stores_addresses) handle.fix_address();
    reaches_further |= handle.is_address_known();
  }
  // With the host alone, finer accesses would not repay the analysis.
  if (!reaches_further && (record_.nodes.size() > 1 || checks_footprints()))
    claim_footprint();
  else
    claim_buffers();
  measure();
  if (info_.prints) {
    printf_buffer_ = runtime::Handle::allocate(compiler::printf_buffer_bytes);
    add_access({{*printf_buffer_, 0}, compiler::printf_buffer_bytes}, Mode::overwrite);
  }
  // The program's own address stands for its variables.
  if (info_.uses_program_variables) add_access({Location(program_.get()), 1}, Mode::update);

  affinity = reaches_further || info_.uses_program_variables ? Affinity::host : Affinity::compute;
  // With several nodes, a task that overlapped it could take a copy of data that is still changing.
  signals = info_.signals && record_.nodes.size() == 1;
  is_fence = reaches_further || info_.prints || signals;
  may_run_long = true;                    // Until its code is known.
  may_block = launch.uses_host_pointers;  // With SVM atomics, a kernel can wait for the thread that enqueued it.
  runs_in_tiles = may_run_in_tiles();
}

KernelWork::KernelWork(const KernelWork& whole, Range slabs)
    : KernelWork(*whole.program_, whole.kernel_, whole.block_, whole.bindings()) {
  cut_ = whole.cut();
  piece_ = std::make_unique<Piece>(slabs);
  cpu_ = whole.cpu_;
  claim_footprint();
  measure();
  affinity = whole.affinity;
  priority = whole.priority;
}

KernelWork::~KernelWork() = default;

runtime::WorkPtr KernelWork::again() const {
  if (printf_buffer_) return launch({*program_, kernel_, block_, bindings(), may_block});  // It needs its own.
  std::unique_ptr<KernelWork> work(new KernelWork(*program_, kernel_, block_, bindings()));
  work->Work::operator=(*this);
  work->footprint_ = footprint_;
  work->size_ = size_;
  work->runs_in_tiles = may_run_in_tiles();
  return work;
}

// An argument that is never followed still needs its address, but no data and no order.
void KernelWork::claim_buffers() {
  for (const auto& [index, slice] : bindings_) {
    const compiler::ArgumentInfo& argument = info_.arguments[index];
    const bool is_used = argument.reads || argument.writes;
    add_access({slice.start, is_used ? slice.bytes : 0}, argument.writes ? Mode::update : Mode::read);
  }
}

void KernelWork::claim_footprint() {
  footprint_ = &footprint();
  for (const auto& [slice, mode] : uses(groups())) add_access(slice, mode);
  for (const auto& [index, slice] : bindings_) {
    const auto is_of_handle = [&](const Access& access) { return access.handle.get() == slice.start.handle(); };
    if (std::ranges::none_of(accesses(), is_of_handle)) add_access({slice.start, 0}, Mode::read);
  }
}

void KernelWork::measure() {
  size_.amount = count_items(header(), groups());
  const compiler::Extent& local = header().local_size;
  const auto on_one_core = static_cast<double>(info_.shares_in_groups ? local[0] * local[1] * local[2] : 1);
  max_cores = static_cast<std::uint32_t>(std::clamp<double>(size_.amount / on_one_core, 1, max_cores));
  if (!footprint_) return;
  size_.shape = footprint_->loop_digest(block_);
  for (const std::uint64_t part : {header().dimensions, local[0], local[1], local[2]})
    size_.shape = mix(size_.shape, part);
}

Groups KernelWork::groups() const {
  return piece_ ? cut_->groups(header(), piece_->slabs) : Groups{.end = header().group_count};
}

Uses KernelWork::uses(const Groups& groups) const {
  if (std::ranges::count(groups.end, 0) != 0) return {};
  return uses_of(footprint_->touches(block_, groups), bindings());
}

// Of the dimensions along which the two halves are apart, the one whose data is quickest to move.
const Cut& KernelWork::cut() const {
  if (cut_) return *cut_;
  cut_.emplace();
  if (!footprint_ || !footprint_->is_divisible()) return *cut_;
  const compiler::Extent grain = cpu_grain();
  std::uint64_t fewest = std::numeric_limits<std::uint64_t>::max();
  for (std::size_t dimension = 0; dimension < grain.size(); ++dimension) {
    const Cut cut = cut_along(dimension, header(), grain);
    if (cut.slabs < 2) continue;
    const std::array halves{uses(cut.groups(header(), {0, cut.slabs / 2})),
                            uses(cut.groups(header(), {cut.slabs / 2, cut.slabs}))};
    std::uint64_t bytes = 0;
    for (const Uses& half : halves)
      for (const Use& use : half) bytes += use.slice.bytes + bytes_like_one_transfer;
    if (bytes > fewest || conflict(halves[0], halves[1])) continue;
    fewest = bytes;
    cut_ = cut;
  }
  return *cut_;
}

void KernelWork::prepare(runtime::NodeSet candidates) {
  if (!awaits_code_ && (affinity == Affinity::host || candidates[runtime::host_node.index()])) generate_cpu_code();
}

runtime::NodeSet KernelWork::ruled_out() const {
  runtime::NodeSet nodes;
  for (std::size_t node = 0; node < record_.nodes.size(); ++node) nodes[node] = record_.nodes[node].cannot_load;
  return nodes;
}

std::optional<Duration> KernelWork::expected_on(NodeId node) const { return record_.timings->expected(node, size_); }

template <class Field>
void KernelWork::store(std::size_t offset, const Field& field) {
  std::memcpy(block_.data() + offset, static_cast<const void*>(&field), sizeof field);
}

runtime::CpuPlan KernelWork::plan_alone() {
  generate_cpu_code();
  for (const auto& [index, slice] : bindings_) store(info_.arguments[index].offset, slice.start.host());
  if (printf_buffer_) {
    store(printf_buffer_field, printf_buffer_->host());
    std::memset(printf_buffer_->host(), 0, printf_count_bytes);
  }
  if (footprint_ && checks_footprints()) check_ = std::make_unique<FootprintCheck>(info_, bindings(), accesses());
  const std::uint64_t parts = piece_ ? piece_->parts.emplace(header(), cpu_, *cut_, piece_->slabs).count() : cpu_.parts;
  // Its groups may wait for each other, so it gets every core however quick it has been.
  const bool needs_all_cores = info_.signals && may_run_long;
  return {parts, cpu_.scratch_bytes, needs_all_cores ? std::nullopt : expected_on(runtime::host_node),
          cpu_.most_instructions * size_.amount < tiny_instructions};
}

void KernelWork::run_alone(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  if (!piece_) return run_code(first, end, scratch);
  piece_->parts->for_each_run({first, end}, [&](std::uint64_t from, std::uint64_t to) { run_code(from, to, scratch); });
}

void KernelWork::run_code(std::uint64_t first, std::uint64_t end, std::byte* scratch) {
  if (check_) program_->executable().watch_accesses(check_.get());
  cpu_.entry(block_.data(), scratch, first, end);
  if (check_) program_->executable().watch_accesses(nullptr);
}

// A launch's time in a chain is not what it would take alone, and is not learned.
void KernelWork::finish_on_cpu(Duration one_core_time) {
  if (!is_in_chain()) record_.timings->observe(runtime::host_node, size_, one_core_time);
  if (printf_buffer_) print();
  if (check_) check_->conclude();
}

void KernelWork::load(const Stream& stream) {
  KernelRecord::OnNode& node = record_.on(stream.node());
  try {
    const runtime::Remote* remote = stream.device().remote();
    ptx_variant_ = ptx_variant(info_, header(), bindings());
    if (ptx_variant_ == compiler::PtxVariant::plain && !(remote && remote->is_cpu) &&
        !program_->executable().indices_suit_plain_ptx(kernel_, block_))
      ptx_variant_ = compiler::PtxVariant::general;
    if (!node.code_for(ptx_variant_))
      node.code_for(ptx_variant_) = program_->load_on(stream.device(), kernel_, ptx_variant_);
  } catch (...) {
    node.cannot_load = true;
    throw;
  }
  node.code_for(ptx_variant_)->check(block_);
}

// The node may have memory for no more of the handle than is accessed, and the location may lie outside that.
runtime::DeviceAddress KernelWork::address_on(const Stream& stream, const Location& location) const {
  const auto held =
      std::ranges::find(accesses(), location.handle(), [](const Access& any) { return any.handle.get(); });
  const std::uint64_t offset = held->offsets().begin;
  return stream.address({*held->handle, offset}) + (location.offset() - offset);
}

void KernelWork::issue(const Stream& stream) {
  for (const auto& [index, slice] : bindings_) store(info_.arguments[index].offset, address_on(stream, slice.start));
  if (printf_buffer_) {
    const runtime::DeviceAddress address = stream.address({*printf_buffer_, 0});
    store(printf_buffer_field, address);
    stream.device().fill(address, printf_count_bytes, std::array{std::byte{0}});
  }
  const auto [first, end] = groups();
  store(offsetof(LaunchHeader, first_group), first);
  store(offsetof(LaunchHeader, end_group), end);
  record_.on(stream.node()).code_for(ptx_variant_)->launch(block_);
}

void KernelWork::finish_on_accelerator(const Stream& stream, Duration time) {
  record_.timings->observe(stream.node(), size_, time);
  if (!printf_buffer_) return;
  stream.device().download(stream.address({*printf_buffer_, 0}), {printf_buffer_->host(), printf_buffer_->size()});
  print();
}

void KernelWork::generate_cpu_code() {
  if (!cpu_.entry) cpu_ = program_->executable().cpu_code(kernel_, block_);
  const auto cores = static_cast<double>(std::clamp<std::uint64_t>(cpu_.parts, 1, hardware().cpu.cores));
  may_run_long = cpu_.most_instructions * size_.amount > brief_instructions * cores;
}

void KernelWork::print() const {
  const std::string text = program_->executable().printed_text({printf_buffer_->host(), printf_buffer_->size()});
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

runtime::WorkPtr launch(const Launch& launch) { return std::make_unique<KernelWork>(launch); }

}  // namespace heddle::machine
