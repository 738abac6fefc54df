// Work that can be one of a chain which runs tile by tile: a launch, a copy or a fill.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/footprint.h"
#include "runtime/work.h"

namespace heddle::machine {

class TiledChain;

class TiledWork : public runtime::Work {
 public:
  struct Operand {
    std::size_t argument;  // As in its touches.
    runtime::Slice slice;
    bool is_written;
  };
  using Operands = SmallVector<Operand, 4>;

  TiledWork();
  ~TiledWork() override;

  runtime::CpuPlan plan_for_cpu() final;
  void run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) final;
  std::optional<runtime::CpuPlan> take_on(std::span<Work* const> followers, std::uint32_t cores) final;

  // Cheap, and without a footprint: whether it is large, and limited by memory as far as is known.
  bool may_gain() const;

  virtual Operands operands() const = 0;
  // Is told of the time that it is about to take in a chain. Until it returns true, nothing below is called.
  virtual bool repays_analysis(Duration /*time*/) { return true; }
  // Cuts it into slabs, of which its tiles are made, and gives their number. It comes before the next three.
  virtual std::uint64_t cut_for_tiles() = 0;
  // Works with equal keys have the same slabs and touches, and no key is the start of another.
  virtual std::string tiling_key() const = 0;
  virtual std::vector<compiler::Touch> touches(Range slabs) const = 0;
  // Once it has been planned for the CPU.
  virtual void run_slabs(Range slabs, std::byte* scratch) = 0;

 protected:
  // As plan_for_cpu and run_parts, for its own work.
  virtual runtime::CpuPlan plan_alone() = 0;
  virtual void run_alone(std::uint64_t first, std::uint64_t end, std::byte* scratch) = 0;

  bool is_in_chain() const { return is_in_chain_; }

 private:
  bool is_in_chain_ = false;
  std::unique_ptr<TiledChain> chain_;  // If it is the first of one.
};

}  // namespace heddle::machine
