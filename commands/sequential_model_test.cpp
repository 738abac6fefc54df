// Random tasks over overlapping ranges, several queues and several nodes must give what running them one after
// another gives. Tiling is forced, so copies and fills that are lined up on the CPU run tile by tile.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "commands/memory_work.h"
#include "commands/tiling/tiler.h"
#include "cpu/pool.h"
#include "tests/rigs/queue.h"
#include "tests/rigs/runtime.h"

namespace heddle::commands {
namespace {

using namespace runtime;
using namespace std::chrono_literals;

// Regions 0 to 3 are handles, the last of them wrapped. Region 4 is plain host memory.
constexpr std::size_t handle_count = 4;
constexpr std::size_t region_bytes = 48;
constexpr std::size_t queue_count = 3;
using Regions = std::array<std::array<std::byte, region_bytes>, handle_count + 1>;

enum class Kind { compute, copy, fill, map, migrate, barrier, wait, count };

struct Place {
  std::size_t region;
  std::size_t offset;
};

struct Step {
  Kind kind;
  std::size_t queue;
  Place from;
  Place to;
  std::size_t bytes;
  unsigned salt;  // Picks the values written, and the rarer options.
};

std::ostream& operator<<(std::ostream& out, const Step& step) {
  return out << "{kind " << static_cast<int>(step.kind) << " on " << step.queue << ": " << step.bytes << " bytes, "
             << step.from.region << "+" << step.from.offset << " to " << step.to.region << "+" << step.to.offset
             << ", salt " << step.salt << "}";
}

rc::Gen<Step> any_step() {
  return rc::gen::exec([] {
    const auto below = [](std::size_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, limit)); };
    const std::size_t bytes = 1 + below(region_bytes);
    const auto place = [&] { return Place{below(handle_count + 1), below(region_bytes - bytes + 1)}; };
    const auto kinds = static_cast<std::size_t>(Kind::count);
    const std::size_t kind = below(3 * kinds);
    return Step{kind < kinds    ? static_cast<Kind>(kind)
                : kind % 2 == 0 ? Kind::compute
                                : Kind::copy,
                below(queue_count),
                place(),
                place(),
                bytes,
                static_cast<unsigned>(below(1000))};
  });
}

// Leaves some bytes alone, as a guarded store does.
void compute(const std::byte* from, std::byte* to, const Step& step, Range part) {
  for (std::size_t index = 0; index < part.size(); ++index)
    if ((part.begin + index + step.salt) % 3 != 0)
      to[index] = static_cast<std::byte>(std::to_integer<unsigned>(to[index]) * 5 +
                                         std::to_integer<unsigned>(from[index]) + step.salt);
}

bool overlap(Place left, std::size_t left_bytes, Place right, std::size_t right_bytes) {
  return left.region == right.region && left.offset < right.offset + right_bytes &&
         right.offset < left.offset + left_bytes;
}

bool conflict(const Step& left, const Step& right) {
  return overlap(left.to, left.bytes, right.to, right.bytes) || overlap(left.to, left.bytes, right.from, right.bytes) ||
         overlap(left.from, left.bytes, right.to, right.bytes);
}

// Half the trials place at random, and half cut whatever they may.
Setup setup(std::size_t accelerators, std::size_t capacity, unsigned seed) {
  const unsigned choice = seed / 2;
  const Policy* policy = choice % 2 == 0 ? policy_named("random") : &policies()[choice / 2 % policies().size()];
  return {[](CpuListener& listener) { return std::make_unique<cpu::Pool>(listener, cpu::Topology{.cores = 3}); },
          {fake_accelerators(accelerators, capacity), policy,
           seed % 2 == 0 ? Splitting::always : Splitting::when_it_pays, seed},
          std::make_unique<Tiler>(Tiling::always)};
}

// Submits each step, and applies it to the model. Like a correct program, it orders conflicting steps by waits unless
// they are in the same ordered queue.
class Trial {
 public:
  Trial(std::size_t accelerators, std::size_t capacity, unsigned seed) : runtime_(setup(accelerators, capacity, seed)) {
    for (std::size_t region = 0; region < model_.size(); ++region)
      for (std::size_t index = 0; index < region_bytes; ++index)
        model_[region][index] = static_cast<std::byte>(region * region_bytes + index);
    host_ = model_;
    for (std::size_t region = 0; region + 1 < handle_count; ++region)
      handles_.push_back(Handle::allocate_copy(host_[region]));
    handles_.push_back(Handle::wrap(host_[handle_count - 1]));
    const WorkerSet workers{NodeSet((2U << accelerators) - 1), {0, 3}};
    for (std::size_t index = 0; index < queue_count; ++index)
      queues_.push_back(TestQueue(runtime_, workers, QueueOptions{.ordered = is_ordered(index)}));
  }

  void take(const Step& step) {
    std::vector<Task*> waits;
    for (const auto& [earlier, task] : taken_)
      if (conflict(earlier, step) && !(earlier.queue == step.queue && is_ordered(step.queue)))
        waits.push_back(task.get());
    if (step.salt % 11 == 0) waits.push_back(events_.emplace_back(Task::make_user_event()).get());
    const TestQueue& queue = queues_[step.queue];
    taken_.emplace_back(step, step.kind == Kind::barrier ? queue.barrier(waits) : queue.submit(work_for(step), waits));
    if (step.kind != Kind::wait) return;
    // Waiting for one task must be enough to see its bytes.
    complete_events();
    if (runtime_.wait(*taken_.back().second) != State::complete ||
        !std::equal(model(step.from), model(step.from) + step.bytes, location(step.from).host()))
      ++faults_;
  }

  // Returns how many waits and tasks went wrong, and regions differ from the model.
  int finish() {
    complete_events();
    for (const TestQueue& queue : queues_) queue.finish();
    for (const auto& [step, task] : taken_) faults_ += task->state() != State::complete;
    for (const Ref<Handle>& handle : handles_) runtime_.wait(*queues_[0].submit(map(whole(*handle), Mode::read)));
    for (std::size_t region = 0; region < model_.size(); ++region)
      faults_ += !std::equal(model_[region].begin(), model_[region].end(), location({region, 0}).host());
    return faults_;
  }

 private:
  static bool is_ordered(std::size_t queue) { return queue != queue_count - 1; }

  std::byte* model(Place place) { return &model_[place.region][place.offset]; }
  Location location(Place place) {
    if (place.region == handle_count) return Location(&host_[place.region][place.offset]);
    return {*handles_[place.region], place.offset};
  }

  void complete_events() {
    for (; !events_.empty(); events_.pop_back()) runtime_.complete(*events_.back());
  }

  WorkPtr work_for(const Step& step) {
    const Slice from{location(step.from), step.bytes};
    const Slice to{location(step.to), step.bytes};
    if (step.kind == Kind::map || step.kind == Kind::wait) return map(from, Mode::read);
    if (step.kind == Kind::migrate) return migrate({&from, 1}, ~only(host_node), true);
    if (step.kind == Kind::fill) {
      const std::array pattern{static_cast<std::byte>(step.salt)};
      std::fill_n(model(step.to), step.bytes, pattern[0]);
      return fill(to, pattern);
    }
    if (step.kind == Kind::copy && !overlap(step.from, step.bytes, step.to, step.bytes)) {
      std::copy_n(model(step.from), step.bytes, model(step.to));
      return copy(from.start, to.start, step.bytes);
    }
    compute(model(step.from), model(step.to), step, {0, step.bytes});
    Ref<FunctionWork> work = computation(step, {0, step.bytes});
    work->traits.is_fence = step.salt % 17 == 0;
    work->traits.priority = static_cast<int>(step.salt % 3);
    work->make_piece = [this, step](Range part) { return computation(step, part); };
    return work;
  }

  Ref<FunctionWork> computation(const Step& step, Range part) {
    const auto slice = [&](Place place) {
      return Slice{location({place.region, place.offset + part.begin}), part.size()};
    };
    auto work = make_ref<FunctionWork>(std::vector<Use>{{slice(step.from), Mode::read}, {slice(step.to), Mode::update}},
                                       [step, part](const auto& at) { compute(at[0], at[1], step, part); });
    if (step.salt % 2 == 0) work->expected = step.salt % 4 == 0 ? 100ns : 100us * part.size();
    work->declines = (step.salt + part.begin) % 13 == 0;
    return work;
  }

  Regions model_{};
  Regions host_{};
  Runtime runtime_;
  std::vector<Ref<Handle>> handles_;
  std::vector<TestQueue> queues_;
  std::vector<Ref<Task>> events_;
  std::vector<std::pair<Step, Ref<Task>>> taken_;
  int faults_ = 0;
};

bool agrees_with_the_model(std::size_t accelerators, std::size_t capacity) {
  return rc::check([=](unsigned seed) {
    const auto steps = *rc::gen::container<std::vector<Step>>(any_step());
    Trial trial(accelerators, capacity, seed);
    for (const Step& step : steps) trial.take(step);
    const int faults = trial.finish();
    RC_ASSERT(faults == 0);
  });
}

TEST(SequentialModel, OnTheCpu) { EXPECT_TRUE(agrees_with_the_model(0, 0)); }

TEST(SequentialModel, OnThreeAccelerators) { EXPECT_TRUE(agrees_with_the_model(3, handle_count * region_bytes)); }

TEST(SequentialModel, OnAcceleratorsThatHoldHalfTheData) { EXPECT_TRUE(agrees_with_the_model(2, 2 * region_bytes)); }

}  // namespace
}  // namespace heddle::commands
