// The work that a launch becomes, or a piece of one.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "machine/launch.h"
#include "machine/launch_accesses.h"
#include "machine/launch_cut.h"
#include "runtime/accelerator.h"
#include "runtime/timings.h"

namespace heddle::machine {

class FootprintCheck;
class TiledChain;

class KernelWork final : public runtime::Work {
 public:
  explicit KernelWork(const Launch& launch);
  KernelWork(const KernelWork& whole, runtime::Range slabs);
  ~KernelWork() override;

  void prepare(runtime::NodeSet candidates) override;
  runtime::NodeSet ruled_out() const override;
  std::optional<runtime::Duration> expected_on(runtime::NodeId node) const override;

  runtime::CpuPlan plan_for_cpu() override;
  void run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) override;
  void finish_on_cpu(runtime::Duration one_core_time) override;
  std::optional<runtime::CpuPlan> take_on(std::span<Work* const> followers, std::uint32_t cores) override;

  void load(const runtime::Stream& stream) override;
  void issue(const runtime::Stream& stream) override;
  void finish_on_accelerator(const runtime::Stream& stream, runtime::Duration time) override;

  std::uint64_t slabs() const override { return piece_ ? 1 : cut().slabs; }
  runtime::WorkPtr piece(runtime::Range slabs) const override { return std::make_unique<KernelWork>(*this, slabs); }

  const compiler::KernelInfo& info() const { return info_; }
  KernelRecord& record() const { return record_; }
  std::span<const std::byte> block() const { return block_; }
  const compiler::LaunchHeader& header() const { return *reinterpret_cast<compiler::LaunchHeader*>(block_.data()); }
  std::span<const Binding> bindings() const { return {bindings_.data(), bindings_.size()}; }
  double items() const { return size_.amount; }
  const compiler::Footprint& footprint() const { return program_->executable().footprint(kernel_); }
  compiler::Extent cpu_grain() const { return program_->executable().cpu_grain(kernel_, header()); }

  // For a chain that it is in, once it has been planned for the CPU.
  void run_slabs(const Cut& cut, runtime::Range slabs, std::byte* scratch);

 private:
  struct Piece {
    runtime::Range slabs;
    std::optional<SlabParts> parts;  // Once it is planned for the CPU.
  };

  KernelWork(Program& program, compiler::KernelId kernel, std::span<const std::byte> block,
             std::span<const Binding> bindings);

  compiler::Groups groups() const;
  Uses uses(const compiler::Groups& groups) const;
  const Cut& cut() const;

  void claim_buffers();
  void claim_footprint();
  void measure();
  runtime::DeviceAddress address_on(const runtime::Stream& stream, const runtime::Location& location) const;
  template <class Field>
  void store(std::size_t offset, const Field& field);
  void generate_cpu_code();
  void run_code(std::uint64_t first, std::uint64_t end, std::byte* scratch);
  void print() const;

  Ref<Program> program_;
  compiler::KernelId kernel_;
  bool awaits_code_ = false;
  bool is_in_chain_ = false;
  const compiler::KernelInfo& info_;
  KernelRecord& record_;
  const compiler::Footprint* footprint_ = nullptr;  // Null if the accesses are whole buffers.
  compiler::CpuCode cpu_;
  std::span<std::byte> block_;
  runtime::Size size_;
  Ref<runtime::Handle> printf_buffer_;
  mutable std::optional<Cut> cut_;  // A piece's is that of its whole.
  std::unique_ptr<Piece> piece_;
  std::unique_ptr<TiledChain> chain_;  // If it is the first of one.
  std::unique_ptr<FootprintCheck> check_;
  runtime::SmallVector<Binding, 4> bindings_;
  // Holds a dozen arguments, while the whole object stays small enough for malloc's per-thread cache.
  runtime::SmallVector<std::byte, 424> storage_;
};

}  // namespace heddle::machine
