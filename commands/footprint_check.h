// Holds a kernel's CPU code to the accesses that its launch has claimed: HEDDLE_CHECK=footprints.
#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "commands/launch.h"
#include "compiler/footprint.h"
#include "compiler/kernel_info.h"

namespace heddle::commands {

// An access that starts in none of the launch's buffers is not judged, since footprints are clipped to those.
class FootprintCheck final : public compiler::AccessWatcher {
 public:
  // `kernel` and `bindings` outlive it.
  FootprintCheck(const compiler::KernelInfo& kernel, std::span<const Binding> bindings,
                 std::span<const runtime::Access> claims);

  // From any number of threads.
  void touch(std::uintptr_t address, std::uint64_t bytes, bool writes) noexcept override;

  // Once all has run: throws std::runtime_error if an access was not claimed, or a byte was not overwritten as claimed.
  void conclude();

 private:
  struct Claim {
    Range addresses;
    runtime::Mode mode;
    std::vector<std::uint8_t> written;  // For each byte of a claim to overwrite.
  };
  struct Fault {
    std::uintptr_t address = 0;
    const char* deed = nullptr;
  };

  const Binding* binding_at(std::uintptr_t address) const;
  void record(Fault fault);

  const compiler::KernelInfo& kernel_;
  std::span<const Binding> bindings_;
  std::vector<Claim> claims_;
  std::mutex mutex_;  // Guards first_fault_.
  Fault first_fault_;
};

}  // namespace heddle::commands
