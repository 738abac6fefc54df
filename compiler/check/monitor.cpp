#include "compiler/check/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <variant>

#include "compiler/ir/scratch.h"
#include "support/log.h"

namespace heddle::compiler::checking {
namespace {

using Word = std::uint64_t;

constexpr Word null_page_bytes = 4096;

struct Object {
  const char* name = nullptr;
  Word begin = 0;
  Word size = 0;

  bool holds(Word address, Word bytes) const {
    return address >= null_page_bytes && bytes <= size && address - begin <= size - bytes;
  }
  Word distance(Word address) const {
    return address < begin ? begin - address : address - std::min(address, begin + size);
  }
};

struct Place {
  const char* site = nullptr;  // Null for the kernel's end.
  Extent item{};
};

struct StrayAccess {
  Place place;
  const char* deed;
  Word address;
  Word bytes;
  Object object;
};

struct Divergence {
  Place barrier;
  std::optional<Place> elsewhere;
};

struct NoMemory {};

using Bug = std::variant<NoMemory, StrayAccess, Divergence>;

// Of one call of a kernel's code, which runs a work-group at a time.
struct State {
  std::jmp_buf stop;
  Bug bug;
  Extent item{};
  std::vector<Object> objects;
  Object frames;  // Private variables are there or on the stack.
  Word stack_end = 0;
  // The group's way to its next barrier.
  Place first_arrival;
  Word arrivals = 0;
  const char* last_barrier = nullptr;
};

thread_local State* state = nullptr;

// Generated code cannot pass an exception on, and has nothing to destroy.
[[noreturn]] void stop(const Bug& bug) {
  state->bug = bug;
  std::longjmp(state->stop, 1);
}

void on_object(Word index, const char* name, Word begin, Word size) {
  try {
    if (index == state->objects.size()) state->objects.emplace_back();
    state->objects[index] = {name, begin, size};
    return;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a handler must not be jumped out of.
  }
  stop(NoMemory{});
}

void on_item(Word x, Word y, Word z) {
  if (x == same_item) return;
  state->item = {x, y, z};
  if (state->arrivals != 0 && state->item == state->first_arrival.item) stop(Divergence{state->first_arrival});
}

bool is_known(Word address, Word bytes) {
  const auto stack = reinterpret_cast<Word>(__builtin_frame_address(0));
  return std::ranges::any_of(state->objects, [&](const Object& object) { return object.holds(address, bytes); }) ||
         state->frames.holds(address, bytes) || Object{"", stack, state->stack_end - stack}.holds(address, bytes);
}

template <bool is_write>
Word on_access(const char* site, Word address, Word bytes, const char* name, Word begin, Word size, Word x, Word y,
               Word z) {
  on_item(x, y, z);
  const Object object{name, begin, size};
  if (bytes == 0 || (name ? object.holds(address, bytes) : is_known(address, bytes))) return 0;
  stop(StrayAccess{{site, state->item}, is_write ? "write" : "read", address, bytes, object});
}

// No work-item goes on until all have arrived, so each need only be compared with the first.
void on_arrival(const char* site, Word group_items, Word x, Word y, Word z) {
  on_item(x, y, z);
  const Place here{site, state->item};
  if (state->arrivals++ == 0) state->first_arrival = here;
  const Place& first = state->first_arrival;
  if (site != first.site) stop(first.site ? Divergence{first, here} : Divergence{here, first});
  if (state->arrivals != group_items) return;
  state->arrivals = 0;
  state->last_barrier = site;
}

// The others may be held at a barrier that the compiler has added, and so have arrived nowhere.
void on_departure(const char* site) {
  if (site != state->last_barrier) stop(Divergence{state->first_arrival});
}

std::string describe(const StrayAccess& access, std::span<const Object> objects) {
  const std::string deed = fmt::format("a {} of {} byte{}", access.deed, access.bytes, access.bytes == 1 ? "" : "s");
  const auto in = [&](const Object& object) {
    return fmt::format("offset {} of {}, which has {} bytes", static_cast<std::int64_t>(access.address - object.begin),
                       object.name, object.size);
  };
  if (access.address < null_page_bytes && access.object.begin == 0)
    return fmt::format("{} through a null pointer{}", deed,
                       access.object.name && *access.object.name ? fmt::format(", {}", access.object.name) : "");
  if (access.object.name && *access.object.name) return fmt::format("{} at {}", deed, in(access.object));
  const Object* nearest = nullptr;
  for (const Object& object : objects)
    if (*object.name && (!nearest || object.distance(access.address) < nearest->distance(access.address)))
      nearest = &object;
  return fmt::format("{} at {:#x}, outside all of the kernel's memory{}", deed, access.address,
                     nearest ? "; that is " + in(*nearest) : "");
}

std::string describe(const Divergence& divergence) {
  if (!divergence.elsewhere) return "a barrier that some of its group do not reach";
  const auto& [site, item] = *divergence.elsewhere;
  return fmt::format("a barrier that work-item ({}) of its group does not reach: it {}", fmt::join(item, ", "),
                     site ? fmt::format("waits at {}", site) : "has ended");
}

// A function of its own, as what changes before a longjmp must not be among the variables of setjmp's caller.
[[gnu::noinline]] bool runs_to_its_end(State& own, CpuRunner& code, const std::byte* block, std::byte* scratch,
                                       Word first, Word end, Word part_items) {
  own.stack_end = reinterpret_cast<Word>(__builtin_frame_address(0));
  state = &own;
  if (setjmp(own.stop) != 0) return false;
  code.run(block, scratch, first, end, part_items);
  return true;
}

}  // namespace

std::optional<std::uintptr_t> monitor_address(std::string_view name) {
  const auto address = [](auto* function) { return reinterpret_cast<std::uintptr_t>(function); };
  if (name == note_object) return address(on_object);
  if (name == note_item) return address(on_item);
  if (name == reads) return address(on_access<false>);
  if (name == writes) return address(on_access<true>);
  if (name == arrives) return address(on_arrival);
  if (name == departs) return address(on_departure);
  return std::nullopt;
}

CpuCode Monitor::watch(const KernelInfo& kernel, CpuCode code) {
  const std::lock_guard lock(mutex_);
  code.entry.runner = &runners_.try_emplace({code.entry.runner, code.scratch_bytes}, *this, kernel, code).first->second;
  return code;
}

void Monitor::Runner::run(const std::byte* block, std::byte* scratch, Word first, Word end, Word part_items) {
  Word local_bytes = 0;
  std::memcpy(&local_bytes, block + offsetof(LaunchHeader, local_bytes), sizeof local_bytes);
  const Word before = scratch_margin_bytes + local_bytes;
  State own{.frames = {"", reinterpret_cast<Word>(scratch) + before, code_.scratch_bytes - before}};
  const bool is_sound = runs_to_its_end(own, *code_.entry.runner, block, scratch, first, end, part_items);
  state = nullptr;
  if (is_sound) return;
  if (std::holds_alternative<NoMemory>(own.bug)) throw std::bad_alloc();

  const auto* access = std::get_if<StrayAccess>(&own.bug);
  const Place& place = access ? access->place : std::get<Divergence>(own.bug).barrier;
  const std::string site = place.site ? place.site : "at its end";
  const std::string message =
      fmt::format("{}: kernel '{}', work-item ({}): {}", site, kernel_.name, fmt::join(place.item, ", "),
                  access ? describe(*access, own.objects) : describe(std::get<Divergence>(own.bug)));
  const std::lock_guard lock(monitor_.mutex_);
  if (monitor_.printed_.emplace(&kernel_, site).second) print_message(message);
  throw Error(message);
}

}  // namespace heddle::compiler::checking
