// Judges what checked code does, on one thread of one launch: see calls.h.
#pragma once

#include <functional>
#include <set>
#include <span>
#include <tuple>

#include "compiler/check/bugs.h"
#include "compiler/check/unset_bytes.h"
#include "compiler/kernel_info.h"

namespace heddle::compiler::checking {

// What the threads of a launch share.
struct WatchedLaunch {
  const KernelInfo& kernel;
  std::vector<bool> is_read_only;  // By Object::argument_number.
  std::function<void(const Report&)> report;
  History global_memory;
  HandOffs hand_offs;
};

// At a bug after which the kernel cannot go on, its functions throw Error. They report every bug to the launch.
class Watcher {
 public:
  using Word = std::uint64_t;

  struct Request {
    Word mode;
    Word address;
    Word bytes;
    Object object;
    std::byte* parcel;
  };

  Watcher(WatchedLaunch& launch, const LaunchHeader& header);

  // Before each run of the code. Its private variables are in the scratch memory, or on the stack below `stack_end`.
  void prepare(std::span<std::byte> scratch, Word stack_end);

  // Before each of the others.
  void enter(Word item) {
    if (item != item_) change_item(item);
    if (arrivals_ != 0 && item == first_arrival_.item) diverge(first_arrival_, std::nullopt);
  }

  void begin(const char* texts) { texts_ = texts; }
  void note_object(std::size_t index, const Object& object);
  void read(Request& request);
  void write(Request& request);
  void acquire(Word address);
  void take_step(Step step, Word flags);
  void need(Text line, Need need, Origin origin);
  void arrive(Word barrier);
  void depart(Word barrier);

 private:
  struct Arrival {
    Word barrier = 0;
    Word item = 0;
  };

  void change_item(Word item);
  std::uint16_t local_id() const { return static_cast<std::uint16_t>(item_); }
  Extent group_size(Word group) const;
  Extent global_id(Word item) const;

  bool is_private(Word address) const;
  void check_bounds(Request& request, Deed deed);
  bool find_object(Request& request) const;
  [[noreturn]] void stop_at(const Request& request, Deed deed);
  void check_order(const Request& request, Deed deed, const std::byte* value);
  void report_race(const Request& request, const Touch& touch, const Conflict& conflict);
  void load_origins(const Request& request);
  void store_origins(const Request& request);
  void copy_origins(const Request& request, Word source);
  const Object* object_at(Word address, Word bytes) const;

  bool is_new(std::size_t kind, Text line, Text other, Text variable);
  void report(const Bug& bug);
  [[noreturn]] void stop(const Bug& bug);
  [[noreturn]] void diverge(Arrival barrier, std::optional<Arrival> elsewhere);

  WatchedLaunch& launch_;
  const LaunchHeader header_;
  const char* texts_ = "";
  Word item_ = ~Word{0};
  Word group_items_ = 0;

  std::vector<Object> objects_;
  Object scratch_;  // From the start of local memory.
  Word stack_end_ = 0;
  UnsetBytes unset_;
  Text last_read_ = Text::none;  // The object's name, for the write of a copy.

  GroupOrder order_;
  History local_history_;
  History::Cursor local_memory_{local_history_};
  History::Cursor global_memory_;
  std::vector<Conflict> conflicts_;
  std::vector<std::pair<Stamp, Object>> last_writes_;  // Of each work-item in the group.
  bool is_copying_ = false;

  // The group's way to its next barrier.
  Arrival first_arrival_;
  Word arrivals_ = 0;
  Word last_barrier_ = 0;
  Word barrier_flags_ = fence_flag::all;
  bool awaits_copies_ = false;

  std::set<std::tuple<std::size_t, Text, Text, Text>> reported_;
};

}  // namespace heddle::compiler::checking
