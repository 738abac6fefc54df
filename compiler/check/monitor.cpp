#include "compiler/check/monitor.h"

#include <csetjmp>
#include <cstring>
#include <exception>

#include "compiler/check/watcher.h"
#include "support/log.h"

namespace heddle::compiler::checking {
namespace {

// Of one call of a kernel's code.
struct CodeRun {
  Watcher& watcher;
  std::jmp_buf stop;
  std::exception_ptr error;
};

thread_local CodeRun* current_run = nullptr;

// Generated code cannot pass an exception on, and has nothing to destroy.
template <class Work>
void as_item(std::uint64_t item, Work work) {
  CodeRun& run = *current_run;
  try {
    run.watcher.enter(item);
    return work(run.watcher);
  } catch (...) {
    run.error = std::current_exception();  // A handler must not be jumped out of.
  }
  std::longjmp(run.stop, 1);
}

void on_begin(std::uint64_t item, const char* texts) {
  as_item(item, [&](Watcher& watcher) { watcher.begin(texts); });
}

void on_object(std::uint64_t item, std::uint64_t index, std::uint64_t label, std::uint64_t begin, std::uint64_t size) {
  as_item(item, [&](Watcher& watcher) { watcher.note_object(index, {label, begin, size}); });
}

template <void (Watcher::*access)(Watcher::Request&)>
std::uint64_t on_access(std::uint64_t item, std::uint64_t mode, std::uint64_t address, std::uint64_t bytes,
                        std::uint64_t label, std::uint64_t begin, std::uint64_t size, std::byte* parcel) {
  Watcher::Request request{mode, address, bytes, {label, begin, size}, parcel};
  as_item(item, [&](Watcher& watcher) { (watcher.*access)(request); });
  return 0;
}

template <void (Watcher::*event)(std::uint64_t)>
void on_event(std::uint64_t item, std::uint64_t subject) {
  as_item(item, [&](Watcher& watcher) { (watcher.*event)(subject); });
}

void on_step(std::uint64_t item, std::uint64_t step, std::uint64_t flags) {
  as_item(item, [&](Watcher& watcher) { watcher.take_step(static_cast<Step>(step), flags); });
}

void on_need(std::uint64_t item, std::uint64_t line, std::uint64_t need, std::uint64_t origin) {
  if (origin == 0) return;
  as_item(item, [&](Watcher& watcher) {
    watcher.need(static_cast<Text>(line), static_cast<Need>(need), static_cast<Origin>(origin));
  });
}

// A function of its own, as what changes before a longjmp must not be among the variables of setjmp's caller.
[[gnu::noinline]] void run_watched(CodeRun& run, const CpuCode& code, const std::byte* block, std::byte* scratch,
                                   std::uint64_t first, std::uint64_t end, std::uint64_t part_items) {
  run.watcher.prepare({scratch, code.scratch_bytes}, reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)));
  current_run = &run;
  if (setjmp(run.stop) == 0) code.entry.runner->run(block, scratch, first, end, part_items);
  current_run = nullptr;
}

}  // namespace

std::optional<std::uintptr_t> monitor_address(std::string_view name) {
  const auto address = [](auto* function) { return reinterpret_cast<std::uintptr_t>(function); };
  if (name == call::begin) return address(on_begin);
  if (name == call::object) return address(on_object);
  if (name == call::read) return address(on_access<&Watcher::read>);
  if (name == call::write) return address(on_access<&Watcher::write>);
  if (name == call::acquire) return address(on_event<&Watcher::acquire>);
  if (name == call::step) return address(on_step);
  if (name == call::need) return address(on_need);
  if (name == call::arrive) return address(on_event<&Watcher::arrive>);
  if (name == call::depart) return address(on_event<&Watcher::depart>);
  return std::nullopt;
}

class Monitor::Launch final : public LaunchCheck {
 public:
  Launch(Monitor& monitor, const KernelInfo& kernel, const CpuCode& code, std::span<const std::size_t> read_only)
      : monitor_(monitor),
        code_(code),
        shared_{kernel, std::vector<bool>(kernel.arguments.size() + 1), [this](const Report& bug) { print(bug); }} {
    for (const std::size_t argument : read_only) shared_.is_read_only[argument + 1] = true;
  }

  void run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
           std::uint64_t part_items) override {
    std::unique_ptr<Watcher> watcher = idle_watcher(block);
    CodeRun run{*watcher};
    run_watched(run, code_, block, scratch, first, end, part_items);
    if (run.error) std::rethrow_exception(run.error);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(watcher));
  }

  void conclude() override {
    const std::lock_guard lock(mutex_);
    if (!first_bug_.empty()) throw Error(first_bug_);
  }

 private:
  std::unique_ptr<Watcher> idle_watcher(const std::byte* block) {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) {
      LaunchHeader header;
      std::memcpy(&header, block, sizeof header);
      return std::make_unique<Watcher>(shared_, header);
    }
    std::unique_ptr<Watcher> watcher = std::move(idle_.back());
    idle_.pop_back();
    return watcher;
  }

  void print(const Report& bug) {
    const std::scoped_lock lock(mutex_, monitor_.mutex_);
    if (first_bug_.empty()) first_bug_ = bug.message;
    if (monitor_.printed_.insert(bug.key).second) print_message(bug.message);
  }

  Monitor& monitor_;
  const CpuCode code_;
  WatchedLaunch shared_;
  std::mutex mutex_;  // Guards the other two.
  std::vector<std::unique_ptr<Watcher>> idle_;
  std::string first_bug_;
};

CpuCode Monitor::watch(const KernelInfo& kernel, CpuCode code) {
  const std::lock_guard lock(mutex_);
  code.entry.runner = &runners_.try_emplace({code.entry.runner, code.scratch_bytes}, *this, kernel, code).first->second;
  return code;
}

std::unique_ptr<LaunchCheck> Monitor::Runner::start(std::span<const std::size_t> read_only) {
  return std::make_unique<Launch>(monitor_, kernel_, code_, read_only);
}

void Monitor::Runner::run(const std::byte* block, std::byte* scratch, std::uint64_t first, std::uint64_t end,
                          std::uint64_t part_items) {
  const std::unique_ptr<LaunchCheck> launch = start({});
  launch->run(block, scratch, first, end, part_items);
  launch->conclude();
}

}  // namespace heddle::compiler::checking
