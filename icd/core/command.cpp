#include "icd/core/command.h"

#include <bit>

#include "icd/core/command_buffer.h"
#include "icd/core/event.h"
#include "platform/hardware.h"

namespace heddle::icd {

using runtime::Mode;

Command::Command(Queue& queue, cl_command_type type, const Events& events, cl_int invalid_wait)
    : queue_(queue), type_(type), result_(events.result) {
  require((events.wait_count == 0) == (events.waits == nullptr), CL_INVALID_EVENT_WAIT_LIST,
          "the wait list is {}, but its length is {}", events.waits ? "given" : "null", events.wait_count);
  for (cl_event wait : std::span(events.waits, events.wait_count))
    waits_.push_back(&checked_in(context(), wait, invalid_wait).task());
}

Command::Command(CommandBuffer& recording) : queue_(recording.queue()), recording_(&recording) {}

Memory& Command::use(Memory& memory) {
  if (memory.parent() || memory.is_in_svm() || recording_) kept_.push_back(&memory);
  if (memory.is_in_svm()) use_svm();
  return memory;
}

Location Command::host_pointer(const void* pointer) {
  const Location location = svm_pointer(pointer);
  needs_host_ = needs_host_ || location.handle();
  return location;
}

Location Command::svm_pointer(const void* pointer) {
  const std::optional<Svm::Found> found = context().svm().find(pointer);
  if (!found) return Location(pointer);
  use_svm();
  needs_host_ = needs_host_ || found->is_shared;
  return found->location();
}

void Command::reach_all_svm() {
  reaches_all_svm_ = true;
  const Ref<runtime::Task> homecoming = context().svm().fix_addresses();
  if (!homecoming) return;
  if (recording_)
    queue_.runtime().wait(*homecoming);
  else
    waits_.push_back(homecoming.get());  // The context keeps it.
}

void Command::submit(Ref<runtime::Work> work, cl_bool blocking) {
  for (RefCounted* owner : kept_) work->keep_alive(Ref(owner));
  if (needs_host_) work->traits.affinity = runtime::Affinity::host;
  if (recording_) return recording_->add(std::move(work));
  Ref<runtime::Task> task = submit_task(std::move(work));
  if (blocking) await(*task);
  hand_out_event(std::move(task));
}

Ref<runtime::Task> Command::submit_task(runtime::WorkPtr work) {
  if (!uses_svm_ && !reaches_all_svm_) return queue_.runtime().submit(queue_.tasks(), std::move(work), waits());
  Ref<runtime::Task> task = queue_.runtime().submit(queue_.tasks(), work, waits());
  context().svm().note_user(*task, reaches_all_svm_ ? std::nullopt : std::optional(work->accesses()));
  return task;
}

void Command::await(runtime::Task& task) const {
  if (queue_.runtime().wait(task) != runtime::State::failed) return queue_.require_no_failure();
  queue_.note_told(task.failure());
  refuse(waits_.empty() ? error_code(task.failure()) : error_code(task), "the command failed: {}", why_failed(task));
}

void Command::submit_nothing(cl_bool blocking) {
  if (!recording_) submit(make_ref<runtime::Work>(), blocking);
}

void Command::submit_copy(Slice from, Location to, cl_bool blocking) {
  if (from.bytes == 0) return submit_nothing(blocking);
  submit(commands::copy(from.start, to, from.bytes), blocking);
}

void Command::submit_copy(const Region& from, const Region& to, cl_bool blocking) {
  submit(commands::copy(from.box(), to.box(), from.size), blocking);
}

void Command::submit_fill(Slice to, std::size_t position, const void* pattern, std::size_t pattern_bytes) {
  not_null(pattern, "the pattern");
  require(std::has_single_bit(pattern_bytes) && pattern_bytes <= sizeof(cl_long16), CL_INVALID_VALUE,
          "a pattern has 1, 2, 4, 8, 16, 32, 64 or 128 bytes, not {}", pattern_bytes);
  require((position | to.bytes) % pattern_bytes == 0, CL_INVALID_VALUE,
          "the start or the size is not a multiple of the pattern's {} bytes", pattern_bytes);
  if (to.bytes == 0) return submit_nothing();
  submit_fill(Region::of(to), {static_cast<const std::byte*>(pattern), pattern_bytes});
}

void Command::submit_fill(const Region& to, std::span<const std::byte> pattern) {
  submit(commands::fill(to.box(), to.size, pattern));
}

void Command::submit_launch(commands::LaunchBuilder& launch) {
  const Ref<runtime::Task> code =
      recording_ ? Ref<runtime::Task>() : launch.compile_ahead(queue_.runtime(), queue_.tasks().workers);
  if (code) waits_.push_back(code.get());
  if (!queue_.tasks().workers.nodes[runtime::host_node.index()]) launch.avoid_host();
  Ref<commands::Launch> built = std::move(launch).build();
  if (built->may_reach_any()) reach_all_svm();
  if (std::optional<commands::Launch::Escort> escort = built->escort())
    return submit_between(std::move(escort->before), std::move(built), std::move(escort->after));
  submit(std::move(built));
}

void Command::submit_between(Ref<runtime::Work> before, Ref<runtime::Work> work, Ref<runtime::Work> after) {
  SmallVector<Ref<runtime::Task>, 3> tasks;
  for (Ref<runtime::Work>* step : {&before, &work, &after}) {
    for (RefCounted* owner : kept_) (*step)->keep_alive(Ref(owner));
    if (recording_)
      recording_->add(*step);
    else
      waits_.push_back(tasks.emplace_back(queue_.runtime().submit(queue_.tasks(), *step, waits())).get());
  }
  if (recording_) return;
  context().svm().note_user(*tasks[2], work->accesses());
  if (result_) *result_ = hand_out(*make_ref<Event>(queue_, type_, tasks[2], tasks[1]));
}

void* Command::submit_map(Memory& memory, const Region& region, cl_map_flags flags, cl_bool blocking) {
  check_map_flags(flags);
  if ((flags & CL_MAP_READ) != 0) memory.for_host_read();
  if ((flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != 0) memory.for_host_write();
  const Slice span = region.span();
  const bool has_gaps = span.bytes != region.size[0] * region.size[1] * region.size[2];
  const Mode mode = mode_of_map(has_gaps && flags == CL_MAP_WRITE_INVALIDATE_REGION ? CL_MAP_WRITE : flags);
  memory.add_mapping({region, mode});
  try {
    submit(commands::map(span, mode), blocking);
  } catch (...) {
    memory.take_mapping(span.start.host());
    throw;
  }
  return span.start.host();
}

void Command::submit_migration(std::span<const Slice> slices, cl_mem_migration_flags flags) {
  // Which of the other hosts will need which bytes is not known yet.
  const bool to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
  submit(commands::migrate(slices, to_host ? runtime::NodeSet() : platform::hardware().gpus,
                           (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0));
}

void Command::submit_marker() {
  hand_out_event(
      queue_.runtime().submit(queue_.tasks(), make_ref<runtime::Work>(), waits(), runtime::Order::Kind::marker));
}

void Command::submit_barrier() {
  hand_out_event(
      queue_.runtime().submit(queue_.tasks(), make_ref<runtime::Work>(), waits(), runtime::Order::Kind::barrier));
}

void Command::replay(CommandBuffer& buffer) {
  auto [first, last] = queue_.runtime().replay(queue_.tasks(), buffer.recording(), waits(), result_ != nullptr);
  if (Svm& svm = context().svm(); !svm.registry().empty())
    for (const runtime::Recording::Step& step : buffer.recording().steps())  // Work that follows pointers is a fence.
      svm.note_user(*last, step.work->traits.is_fence ? std::nullopt : std::optional(step.work->accesses()));
  if (result_) *result_ = hand_out(*make_ref<Event>(queue_, type_, std::move(last), std::move(first)));
}

void Command::hand_out_event(Ref<runtime::Task> task) {
  if (result_) *result_ = hand_out(*make_ref<Event>(queue_, type_, std::move(task)));
}

Mode mode_of_map(cl_map_flags flags) {
  return flags == CL_MAP_READ ? Mode::read : flags == CL_MAP_WRITE_INVALIDATE_REGION ? Mode::overwrite : Mode::update;
}

void check_map_flags(cl_map_flags flags) {
  require((flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION}) == 0, CL_INVALID_VALUE,
          "{:#x} are not valid map flags", flags);
}

void check_migration_flags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require((flags & ~known) == 0, CL_INVALID_VALUE, "{:#x} are not valid migration flags", flags);
}

}  // namespace heddle::icd
