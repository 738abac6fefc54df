#include "icd/core/command.h"

#include <bit>

#include "icd/core/command_buffer.h"
#include "icd/core/event.h"
#include "machine/code_ahead.h"
#include "runtime/batch.h"

namespace heddle::icd {

using runtime::Mode;

namespace {

runtime::WorkPtr work_for(const machine::Launch& launch) {
  runtime::WorkPtr work = machine::launch(launch);
  // With SVM atomics, a kernel can wait for the thread that enqueued it.
  work->may_block |= launch.uses_host_pointers;
  return work;
}

}  // namespace

Command::Command(Queue& queue, cl_command_type type, const Events& events, cl_int invalid_wait)
    : queue_(queue), type_(type), result_(events.result) {
  require((events.wait_count == 0) == (events.waits == nullptr), CL_INVALID_EVENT_WAIT_LIST,
          "the wait list is {}, but its length is {}", events.waits ? "given" : "null", events.wait_count);
  for (cl_event wait : std::span(events.waits, events.wait_count))
    waits_.push_back(&checked_in(context(), wait, invalid_wait).task());
}

Command::Command(CommandBuffer& recording) : queue_(recording.queue()), recording_(&recording) {}

template <class Make>
void Command::submit_or_record(Make make, cl_bool blocking) {
  if (recording_) return recording_->add(std::move(make), {kept_.data(), kept_.size()});
  submit(make(), blocking);
}

Memory& Command::use(Memory& memory) {
  if (memory.parent() || recording_) kept_.push_back(&memory);
  return memory;
}

void Command::submit(runtime::WorkPtr work, cl_bool blocking) {
  for (RefCounted* owner : kept_) work->keep_alive(Ref(owner));
  Ref<runtime::Task> task = queue_.sequence().submit(std::move(work), waits());
  if (blocking && task->wait() == runtime::State::failed)
    refuse(error_code(task->failure()), "the command failed: {}", task->failure().message);
  hand_out_event(std::move(task));
}

void Command::submit_nothing(cl_bool blocking) {
  if (!recording_) submit(std::make_unique<runtime::Work>(), blocking);
}

void Command::submit_copy(Slice from, Location to, cl_bool blocking) {
  if (from.bytes == 0) return submit_nothing(blocking);
  submit_or_record([=] { return machine::copy(from.start, to, from.bytes); }, blocking);
}

void Command::submit_copy(const Region& from, const Region& to, cl_bool blocking) {
  submit_or_record([=] { return machine::copy(from.box(), to.box(), from.size); }, blocking);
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
  using Pattern = runtime::SmallVector<std::byte, sizeof(cl_long16)>;
  submit_or_record([to, copy = Pattern(pattern.begin(), pattern.end())] {
    return machine::fill(to.box(), to.size, {copy.data(), copy.size()});
  });
}

void Command::submit_launch(machine::Launch& launch) {
  if (launch.uses_host_pointers) use_svm();
  if (recording_) {
    kept_.push_back(&launch.program);
    return submit_or_record([launch, block = std::vector(launch.block.begin(), launch.block.end()),
                             bindings = std::vector(launch.bindings.begin(), launch.bindings.end())] {
      return work_for({launch.program, launch.kernel, block, bindings, launch.uses_host_pointers});
    });
  }
  const Ref<runtime::Task> code = machine::generate_code_ahead(launch, queue_.sequence().workers());
  if (code) waits_.push_back(code.get());
  submit(work_for(launch));
}

void* Command::submit_map(Memory& memory, const Region& region, cl_map_flags flags, cl_bool blocking) {
  check_map_flags(flags);
  if ((flags & CL_MAP_READ) != 0) memory.for_host_read();
  if ((flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) != 0) memory.for_host_write();
  const Slice span = region.span();
  const bool has_gaps = span.bytes != region.size[0] * region.size[1] * region.size[2];
  const Mode mode = flags == CL_MAP_READ                                   ? Mode::read
                    : flags == CL_MAP_WRITE_INVALIDATE_REGION && !has_gaps ? Mode::overwrite
                                                                           : Mode::update;
  memory.add_mapping({region, mode});
  try {
    submit(machine::map(span, mode), blocking);
  } catch (...) {
    memory.take_mapping(span.start.host());
    throw;
  }
  return span.start.host();
}

void Command::submit_marker() { hand_out_event(queue_.sequence().marker(waits())); }

void Command::submit_barrier() { hand_out_event(queue_.sequence().barrier(waits())); }

// All that may throw comes first. An in-order queue keeps the commands' order itself, and overlaps them where it can.
void Command::replay(CommandBuffer& buffer) {
  runtime::Sequence& sequence = queue_.sequence();
  runtime::Batch batch(runtime::LinkedTasks(sequence).runtime());
  std::vector<Ref<runtime::Task>> tasks;
  for (const CommandBuffer::MakeWork& make : buffer.commands()) {
    runtime::WorkPtr work = make();
    work->keep_alive(Ref<RefCounted>(&buffer));
    work->prepare(sequence.workers().nodes);
    tasks.push_back(batch.make_task(std::move(work)));
  }
  if (result_ || tasks.empty()) tasks.push_back(batch.make_task(std::make_unique<runtime::Work>()));
  batch.add_series(sequence, tasks, waits(), (queue_.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0);
  batch.start(true);
  if (result_) *result_ = hand_out(*make_ref<Event>(queue_, type_, tasks.back(), tasks.front()));
}

void Command::hand_out_event(Ref<runtime::Task> task) {
  if (result_) *result_ = hand_out(*make_ref<Event>(queue_, type_, std::move(task)));
}

void check_map_flags(cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}) == 0,
          CL_INVALID_VALUE, "{:#x} are not valid map flags", flags);
}

void check_migration_flags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require((flags & ~known) == 0, CL_INVALID_VALUE, "{:#x} are not valid migration flags", flags);
}

}  // namespace heddle::icd
