// The host's half of a checked kernel: it judges each access and barrier, and stops the kernel at the first bug.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "compiler/compiler.h"

namespace heddle::compiler::checking {

// What checked code calls. Every parameter has 64 bits. A `site` and a `name` are C strings. An object is a name, a
// first address and a size; with no name it stands for any of those noted. An item is three global ids, or three times
// same_item for that of the last call.
inline constexpr std::string_view note_object = "__heddle_check_object";  // (index, object)
inline constexpr std::string_view note_item = "__heddle_check_item";      // (item)
inline constexpr std::string_view reads = "__heddle_check_read";          // (site, address, bytes, object, item): 0
inline constexpr std::string_view writes = "__heddle_check_write";        // Likewise.
inline constexpr std::string_view arrives = "__heddle_check_arrival";     // (site, items in the group, item)
inline constexpr std::string_view departs = "__heddle_check_departure";   // (site)

inline constexpr std::uint64_t same_item = ~std::uint64_t{0};

// The address of one of those functions.
std::optional<std::uintptr_t> monitor_address(std::string_view name);

// Checked code can run only through this. For any number of threads.
class Monitor {
 public:
  // The same code, which at a bug prints it, unless it has before, and throws Error. Valid while this object lives.
  CpuCode watch(const KernelInfo& kernel, CpuCode code);

 private:
  class Runner final : public CpuRunner {
   public:
    Runner(Monitor& monitor, const KernelInfo& kernel, const CpuCode& code)
        : monitor_(monitor), kernel_(kernel), code_(code) {}
    void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
             std::uint64_t part_items) override;

   private:
    Monitor& monitor_;
    const KernelInfo& kernel_;
    CpuCode code_;
  };

  std::mutex mutex_;                                              // Guards the other two.
  std::map<std::pair<CpuRunner*, std::size_t>, Runner> runners_;  // By the code and its scratch bytes.
  std::set<std::pair<const KernelInfo*, std::string>> printed_;   // By the kernel and the site.
};

}  // namespace heddle::compiler::checking
