// Threads that build, enqueue and release at random, and a process that forks or exits meanwhile.
// STRESS_SECONDS makes the first test run for that long, and not for a fixed number of steps.
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <chrono>
#include <mutex>
#include <random>
#include <span>
#include <thread>

#include "support/text.h"
#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

constexpr unsigned thread_count = 16;

// `step` is x = 3x + n + N, where N is of the build. `count` adds its work-items to a total.
constexpr const char* source = R"(
  kernel void step(global uint* v, uint n) { v[get_global_id(0)] = 3 * v[get_global_id(0)] + n + N; }
  kernel void count(global uint* total) { atomic_inc(total); })";

struct Built {
  Program program;
  cl_uint n;
};

// What the threads share: a context, a queue, a counter, and programs and events that any of them may replace.
struct Commons : Session {
  std::shared_ptr<const Built> built(cl_uint n) const {
    return std::make_shared<Built>(build(source, fmt::format("-DN={}", n)), n);
  }
  template <class T>
  T exchange(T& slot, T value) {
    const std::lock_guard lock(mutex);
    return std::exchange(slot, std::move(value));
  }
  std::shared_ptr<const Built> current() {
    const std::lock_guard lock(mutex);
    return program;
  }

  Memory total = zeros<cl_uint>(1);
  std::atomic<cl_uint> counted = 0;
  std::atomic<std::uint64_t> steps = 0, builds = 0, callbacks_due = 0;
  std::mutex mutex;  // Guards the rest.
  std::shared_ptr<const Built> program = built(0);
  Event event;
};

// Works on two buffers of its own, and on what they should hold.
class Actor {
 public:
  Actor(Commons& commons, unsigned seed) : commons_(commons), random_(seed) {
    for (Data& data : data_) renew(data);
  }

  void step() {
    ++commons_.steps;
    Data& data = data_[below(2)];
    const size_t choice = below(200);
    if (choice < 80) return launch_step(data);
    if (choice < 100) return count();
    if (choice < 125) return copy_or_fill(data);
    if (choice < 150) return verify(data);
    if (choice < 170) return renew(data);
    if (choice < 180) return hold(data);
    if (choice < 190) return change_queue();
    if (choice < 199) return use_another_context();
    ++commons_.builds;
    commons_.exchange(commons_.program, commons_.built(static_cast<cl_uint>(below(1000))));
  }

  void verify_all() {
    for (Data& data : data_) verify(data);
  }

 private:
  struct Data {
    Memory buffer;
    std::vector<cl_uint> expected;
  };

  size_t below(size_t limit) { return random_() % limit; }

  void renew(Data& data) {
    data.expected.assign(size_t{64} << 2 * below(4), static_cast<cl_uint>(random_()));
    data.buffer = commons_.buffer(data.expected);
  }

  // Everything but the buffer is released while the launch is in flight, and its event by another thread.
  void launch_step(Data& data, const std::vector<cl_event>& waits = {}) {
    const std::shared_ptr<const Built> built = commons_.current();
    const Kernel k = kernel_of(built->program, "step");
    const size_t first = below(2) * base_alignment() / 4;
    const auto n = static_cast<cl_uint>(random_());
    const Memory part = sub_buffer(data.buffer, 4 * first, 4 * (data.expected.size() - first));
    set_arguments(k, part, n);
    Event event = launch(queue_, k, {data.expected.size() - first}, waits);
    for (cl_uint& value : std::span(data.expected).subspan(first)) value = 3 * value + n + built->n;
    if (below(4) == 0) {
      ++commons_.callbacks_due;
      const auto done = [](cl_event, cl_int, void* commons) { --static_cast<Commons*>(commons)->callbacks_due; };
      check(clSetEventCallback(event, CL_COMPLETE, done, &commons_));
    }
    const Event others = commons_.exchange(commons_.event, std::move(event));
    if (others && waits.empty() && below(2) == 0) marker(queue_, {others});
  }

  void count() {
    const size_t items = 1 + below(300);
    commons_.run(kernel_of(commons_.current()->program, "count"), {items}, commons_.total);
    commons_.counted += static_cast<cl_uint>(items);
  }

  void copy_or_fill(Data& to) {
    const Data& from = data_[&to == data_.data() ? 1 : 0];
    const size_t count = 1 + below(std::min(to.expected.size(), from.expected.size()));
    const auto value = static_cast<cl_uint>(random_());
    if (value % 2 == 0) {
      check(clEnqueueFillBuffer(queue_, to.buffer, &value, 4, 0, 4 * count, 0, nullptr, nullptr));
      std::fill_n(to.expected.begin(), count, value);
    } else {
      check(clEnqueueCopyBuffer(queue_, from.buffer, to.buffer, 0, 0, 4 * count, 0, nullptr, nullptr));
      std::copy_n(from.expected.begin(), count, to.expected.begin());
    }
  }

  void verify(const Data& data) {
    auto* mapped = static_cast<cl_uint*>(clEnqueueMapBuffer(queue_, data.buffer, CL_TRUE, CL_MAP_READ, 0,
                                                            4 * data.expected.size(), 0, nullptr, nullptr, Checked()));
    EXPECT_TRUE(std::equal(data.expected.begin(), data.expected.end(), mapped));
    check(clEnqueueUnmapMemObject(queue_, data.buffer, mapped, 0, nullptr, nullptr));
  }

  void hold(Data& data) {
    const Event gate = commons_.user_event();
    launch_step(data, {gate});
    copy_or_fill(data);
    complete(gate);
  }

  void change_queue() {
    const Event last = marker(queue_);
    queue_ = commons_.new_queue(below(3) == 0 ? CL_QUEUE_PROFILING_ENABLE : 0);
    barrier(queue_, {last});
  }

  static void use_another_context() {
    // Not a Session: making one writes GoogleTest's flags.
    const Context context = context_of({device()});
    const Queue queue = clCreateCommandQueueWithProperties(context, device(), nullptr, Checked());
    const Memory buffer = clCreateBuffer(context, 0, 4000, nullptr, Checked());
    const cl_int value = 1;
    check(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4000, 0, nullptr, nullptr));
  }

  Commons& commons_;
  std::mt19937_64 random_;
  Queue queue_ = commons_.new_queue();
  std::array<Data, 2> data_;
};

std::vector<std::thread> start_actors(Commons& commons, const std::function<bool(int)>& goes_on) {
  std::vector<std::thread> threads(thread_count);
  unsigned seed = 0;
  for (std::thread& thread : threads)
    thread = std::thread([&commons, goes_on, seed = ++seed] {
      try {
        Actor actor(commons, seed);
        for (int steps = 0; goes_on(steps); ++steps) actor.step();
        actor.verify_all();
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  return threads;
}

TEST(Stress, SixteenThreadsBuildEnqueueAndReleaseAtRandom) {
  using Clock = std::chrono::steady_clock;
  const char* seconds = std::getenv("STRESS_SECONDS");
  const std::optional<unsigned> duration = parse_number<unsigned>(seconds ? seconds : "0");
  ASSERT_TRUE(duration) << "STRESS_SECONDS is not a whole number";
  const Clock::time_point end = Clock::now() + std::chrono::seconds(*duration);
  Commons commons;
  for (std::thread& thread : start_actors(commons, [&](int steps) { return steps < 300 || Clock::now() < end; }))
    thread.join();
  EXPECT_EQ(commons.read<cl_uint>(commons.total).front(), commons.counted);
  EXPECT_TRUE(eventually([&] { return commons.callbacks_due == 0; }));
  fmt::print("{} steps, of which {} were builds\n", commons.steps.load(), commons.builds.load());
}

TEST(Stress, TheProcessForksAndExitsWhileTheyDo) {
  const auto program = [] {
    Commons& commons = *new Commons;
    for (std::thread& thread : start_actors(commons, [](int) { return true; })) thread.detach();
    for (std::uint64_t forks = 1; forks <= 10; ++forks) {
      ASSERT_TRUE(eventually([&] { return commons.steps > 100 * forks; }));
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        std::exit(0);
      }
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    }
  };
  EXPECT_IN_A_NEW_PROCESS(program, succeeds);
}

}  // namespace
}  // namespace heddle::robustness
