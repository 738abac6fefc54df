#include "cuda/pinning.h"

#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "support/attempt.h"

namespace heddle::cuda {
namespace {

struct Pinnables {
  std::mutex mutex;  // Guards the map, and its objects.
  std::map<const std::byte*, Pinnable*, std::greater<>> by_start;
  pid_t user = 0;  // The process whose transfers take the mutex. A forked child may find it locked for good.
};

Pinnables& pinnables() {
  static auto* const all = new Pinnables{.user = getpid()};
  return *all;
}

}  // namespace

Pinnable::Pinnable(std::span<std::byte> memory) : memory_(memory) {
  if (pinnables().user != getpid()) return;
  const std::scoped_lock lock(pinnables().mutex);
  pinnables().by_start.emplace(memory.data(), this);
}

Pinnable::~Pinnable() {
  if (pinnables().user != getpid()) return;
  {
    const std::scoped_lock lock(pinnables().mutex);
    pinnables().by_start.erase(memory_.data());
  }
  if (pinned_by_)
    attempt([&] { pinned_by_->call_while_pushed([&] { pinned_by_->call(&Driver::unpin, memory_.data()); }); });
}

bool Pinnable::pin(Context& context, const std::byte* start, std::size_t bytes) {
  if (pinnables().user != getpid()) return false;
  const std::scoped_lock lock(pinnables().mutex);
  const auto found = pinnables().by_start.lower_bound(start);
  if (found == pinnables().by_start.end()) return false;
  Pinnable& around = *found->second;
  const std::span memory = around.memory_;
  if (start + bytes > memory.data() + memory.size()) return false;
  if (!std::exchange(around.has_been_tried_, true) &&
      !attempt([&] { context.call(&Driver::pin, memory.data(), memory.size(), pin_for_all_contexts); }))
    around.pinned_by_ = &context;
  return around.pinned_by_ != nullptr;
}

}  // namespace heddle::cuda
