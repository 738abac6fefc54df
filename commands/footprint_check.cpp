#include "commands/footprint_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace heddle::commands {
namespace {

using runtime::Mode;

std::uintptr_t offset_in(const Binding& binding, std::uintptr_t address) {
  return address - reinterpret_cast<std::uintptr_t>(binding.slice.start.host());
}

}  // namespace

FootprintCheck::FootprintCheck(const compiler::KernelInfo& kernel, std::span<const Binding> bindings,
                               std::span<const runtime::Access> claims)
    : kernel_(kernel), bindings_(bindings) {
  for (const runtime::Access& claim : claims) {
    const bool overwrites = claim.mode == Mode::overwrite && binding_at(claim.addresses.begin);
    claims_.push_back(
        {claim.addresses, claim.mode, std::vector<std::uint8_t>(overwrites ? claim.addresses.size() : 0)});
  }
}

const Binding* FootprintCheck::binding_at(std::uintptr_t address) const {
  const auto found = std::ranges::find_if(
      bindings_, [&](const Binding& binding) { return offset_in(binding, address) < binding.slice.bytes; });
  return found == bindings_.end() ? nullptr : &*found;
}

void FootprintCheck::touch(std::uintptr_t address, std::uint64_t bytes, bool writes) noexcept {
  const auto allows = [&](const Claim& claim) {
    return address - claim.addresses.begin < claim.addresses.size() &&
           claim.mode != (writes ? Mode::read : Mode::overwrite);
  };
  for (const std::uintptr_t end = address + bytes; address < end && binding_at(address);) {
    const auto claim = std::ranges::find_if(claims_, allows);
    if (claim == claims_.end())
      return record({address, writes ? "wrote outside its footprint" : "read outside its footprint"});
    const std::uintptr_t stop = std::min(end, claim->addresses.end);
    for (; !claim->written.empty() && address < stop; ++address)
      std::atomic_ref(claim->written[address - claim->addresses.begin]).store(1, std::memory_order_relaxed);
    address = stop;
  }
}

void FootprintCheck::record(Fault fault) {
  const std::scoped_lock lock(mutex_);
  if (!first_fault_.deed) first_fault_ = fault;
}

void FootprintCheck::conclude() {
  for (const Claim& claim : claims_)
    if (const auto byte = std::ranges::find(claim.written, 0); byte != claim.written.end())
      record({claim.addresses.begin + static_cast<std::uintptr_t>(byte - claim.written.begin()),
              "did not write what its footprint says it overwrites"});
  if (!first_fault_.deed) return;
  const Binding& binding = *binding_at(first_fault_.address);
  throw std::runtime_error(fmt::format("kernel '{}' {}: byte {} of argument {} ('{}')", kernel_.name, first_fault_.deed,
                                       offset_in(binding, first_fault_.address), binding.argument,
                                       kernel_.arguments[binding.argument].name));
}

}  // namespace heddle::commands
