// The work that a launch becomes, or a piece of one.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "machine/launch.h"
#include "machine/launch_accesses.h"
#include "machine/launch_cut.h"
#include "machine/tiled_work.h"
#include "runtime/accelerator.h"
#include "runtime/timings.h"

namespace heddle::machine {

class FootprintCheck;

class KernelWork final : public TiledWork {
 public:
  explicit KernelWork(const Launch& launch);
  KernelWork(const KernelWork& whole, Range slabs);
  ~KernelWork() override;

  std::string_view name() const override { return info_.name; }
  runtime::WorkPtr again() const override;
  void prepare(runtime::NodeSet candidates) override;
  runtime::NodeSet ruled_out() const override;
  std::optional<Duration> expected_on(runtime::NodeId node) const override;

  void finish_on_cpu(Duration one_core_time) override;

  void load(const runtime::Stream& stream) override;
  void issue(const runtime::Stream& stream) override;
  void finish_on_accelerator(const runtime::Stream& stream, Duration time) override;

  std::uint64_t slabs() const override { return piece_ ? 1 : cut().slabs; }
  runtime::WorkPtr piece(Range slabs) const override { return std::make_unique<KernelWork>(*this, slabs); }

  // In launch_tiles.cpp.
  Operands operands() const override;
  bool repays_analysis(Duration time) override;
  std::uint64_t cut_for_tiles() override;
  std::string tiling_key() const override;
  std::vector<compiler::Touch> touches(Range slabs) const override;
  void run_slabs(Range slabs, std::byte* scratch) override;

 private:
  struct Piece {
    Range slabs;
    std::optional<SlabParts> parts;  // Once it is planned for the CPU.
  };

  KernelWork(Program& program, compiler::KernelId kernel, std::span<const std::byte> block,
             std::span<const Binding> bindings);

  runtime::CpuPlan plan_alone() override;
  void run_alone(std::uint64_t first, std::uint64_t end, std::byte* scratch) override;
  bool may_run_in_tiles() const;

  const compiler::LaunchHeader& header() const { return *reinterpret_cast<compiler::LaunchHeader*>(block_.data()); }
  std::span<const Binding> bindings() const { return {bindings_.data(), bindings_.size()}; }
  const compiler::Footprint& footprint() const { return program_->executable().footprint(kernel_); }
  compiler::Extent cpu_grain() const { return program_->executable().cpu_grain(kernel_, header()); }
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
  compiler::PtxVariant ptx_variant_{};  // Once it is loaded.
  const compiler::KernelInfo& info_;
  KernelRecord& record_;
  const compiler::Footprint* footprint_ = nullptr;  // Null if the accesses are whole buffers.
  compiler::CpuCode cpu_;
  std::span<std::byte> block_;
  runtime::Size size_;
  Ref<runtime::Handle> printf_buffer_;
  mutable std::optional<Cut> cut_;  // A piece's is that of its whole.
  std::unique_ptr<Piece> piece_;
  Cut tile_cut_;
  std::unique_ptr<FootprintCheck> check_;
  SmallVector<Binding, 4> bindings_;
  SmallVector<std::byte, 424> storage_;  // Has room to align a block with a dozen arguments.
};

}  // namespace heddle::machine
