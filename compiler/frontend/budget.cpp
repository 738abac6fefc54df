#include "compiler/frontend/budget.h"

#include <fmt/format.h>

#include "compiler/ir/large_stack.h"
#include "compiler/ir/mappable_memory.h"

namespace heddle::compiler {
namespace {

constexpr const char* usual_causes = "look for a very large initialiser or type, or for macros that multiply";

}  // namespace

// The other half is for the compiler's stack and the allocator's waste.
Budget::Budget() : available_bytes_(mappable_bytes() / 2) {}

void Budget::add_for_file(llvm::sys::fs::UniqueID file, std::size_t bytes) {
  if (files_.insert(file).second) add_for_source(bytes);
}

void Budget::add_for_source(std::size_t bytes) {
  source_bytes_ += bytes;
  add_time(static_cast<std::int64_t>(bytes) * time_per_source_byte);
}

void Budget::add_for_slow_start() {
  constexpr int start_ups_in_base_time = 100;  // Clang starts in under 50 ms.
  add_time(std::max(start_ups_in_base_time * processor_time(pthread_self()) - base_time, {}));
}

void Budget::check_memory(std::size_t bytes_in_use) const {
  const std::size_t allowed = base_memory_bytes + source_bytes_ * memory_bytes_per_source_byte;
  if (bytes_in_use > allowed)
    throw Error(fmt::format("the source takes too much memory to compile: the limit is {} MiB; {}", allowed >> 20,
                            usual_causes));
  if (bytes_in_use > available_bytes_)
    throw Error(fmt::format("the source takes too much memory to compile: ulimit -v or -d limits that to {} MiB; {}",
                            available_bytes_ >> 20, usual_causes));
}

bool Budget::is_worth_waiting(std::chrono::nanoseconds used) {
  constexpr std::chrono::milliseconds grace{500};
  const std::chrono::nanoseconds allowed = time_;
  const bool was_told = is_out_of_time_.exchange(used > allowed);
  return !was_told || used < allowed + grace;
}

Error Budget::time_error() const {
  return Error(fmt::format("the source takes too long to compile: the limit is {} s of processor time; {}",
                           std::chrono::floor<std::chrono::seconds>(time_.load()).count(), usual_causes));
}

}  // namespace heddle::compiler
