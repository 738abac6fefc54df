// The work that a launch becomes, or a piece of one.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "machine/launch.h"
#include "machine/launch_accesses.h"
#include "machine/launch_cut.h"
#include "runtime/timings.h"

namespace heddle::machine {

class FootprintCheck;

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

  void load(const runtime::Stream& stream) override;
  void issue(const runtime::Stream& stream) override;
  void finish_on_accelerator(const runtime::Stream& stream, runtime::Duration time) override;

  std::uint64_t slabs() const override { return piece_ ? 1 : cut().slabs; }
  runtime::WorkPtr piece(runtime::Range slabs) const override { return std::make_unique<KernelWork>(*this, slabs); }

 private:
  struct Piece {
    runtime::Range slabs;
    std::optional<SlabParts> parts;  // Once it is planned for the CPU.
  };

  KernelWork(Program& program, compiler::KernelId kernel, std::span<const std::byte> block,
             std::span<const Binding> bindings);

  const compiler::LaunchHeader& header() const { return *reinterpret_cast<compiler::LaunchHeader*>(block_.data()); }
  std::span<const Binding> bindings() const { return {bindings_.data(), bindings_.size()}; }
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
  void print() const;

  Ref<Program> program_;
  compiler::KernelId kernel_;
  bool awaits_code_ = false;
  const compiler::KernelInfo& info_;
  KernelRecord& record_;
  const compiler::Footprint* footprint_ = nullptr;  // Null if the accesses are whole buffers.
  compiler::CpuCode cpu_;
  std::span<std::byte> block_;
  runtime::Size size_;
  Ref<runtime::Handle> printf_buffer_;
  mutable std::optional<Cut> cut_;  // A piece's is that of its whole.
  std::unique_ptr<Piece> piece_;
  std::unique_ptr<FootprintCheck> check_;
  runtime::SmallVector<Binding, 4> bindings_;
  // Holds a dozen arguments, while the whole object stays small enough for malloc's per-thread cache.
  runtime::SmallVector<std::byte, 424> storage_;
};

}  // namespace heddle::machine
