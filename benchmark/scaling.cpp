// heddle-scaling: whether a command costs more in a long queue or among many buffers, whether memory grows with the
// launches, and how processes share the cores. It uses the first device of the first platform.
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Figure = std::function<double()>;

struct Shape {
  std::size_t launches;
  std::size_t buffers = 2;
  bool is_held = false;  // All are enqueued behind a user event, so that the queue really is that long.
  std::size_t items = 64;
};

// Each launch reads the buffer that the one before it wrote, and writes the next.
class Stream {
 public:
  explicit Stream(Shape shape) : shape_(shape) {
    std::vector<cl_uint> zeros(shape.items);
    for (std::size_t index = 0; index < shape.buffers; ++index)
      buffers_.emplace_back(context_, CL_MEM_COPY_HOST_PTR, shape.items * sizeof(cl_uint), zeros.data());
    enqueue(20'000);  // Compiles and tunes the kernel.
    queue_.finish();
  }

  double microseconds_for_a_launch() {
    const Clock::time_point began = Clock::now();
    cl::UserEvent gate(context_);
    const std::vector<cl::Event> waits{gate};
    if (shape_.is_held) queue_.enqueueBarrierWithWaitList(&waits);
    enqueue(shape_.launches);
    gate.setStatus(CL_COMPLETE);
    cl_uint count = 0;
    queue_.enqueueReadBuffer(buffers_[done_ % buffers_.size()], CL_TRUE, 0, sizeof count, &count);
    if (count != done_) throw std::runtime_error("the result is wrong");
    const std::chrono::duration<double, std::micro> time = Clock::now() - began;
    return time.count() / static_cast<double>(shape_.launches);
  }

 private:
  void enqueue(std::size_t launches) {
    for (; launches != 0; --launches) {
      kernel_.setArg(0, buffers_[done_ % buffers_.size()]);
      kernel_.setArg(1, buffers_[++done_ % buffers_.size()]);
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, shape_.items);
    }
  }

  const Shape shape_;
  cl::Context context_{CL_DEVICE_TYPE_DEFAULT};
  cl::CommandQueue queue_{context_};
  cl::Kernel kernel_{cl::Program(context_,
                                 "kernel void next(global uint* a, global uint* b) {"
                                 "  b[get_global_id(0)] = a[get_global_id(0)] + 1; }",
                                 true),
                     "next"};
  std::vector<cl::Buffer> buffers_;
  std::size_t done_ = 0;
};

rusage usage() {
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  return own;
}

Figure cost_of(Shape shape) {
  return [=] { return Stream(shape).microseconds_for_a_launch(); };
}

Figure peak_mebibytes_after(std::size_t launches) {
  return [=] {
    Stream({launches}).microseconds_for_a_launch();
    return static_cast<double>(usage().ru_maxrss) / 1024;
  };
}

double idle_milliseconds_in_a_second() {
  const Stream stream({.launches = 0, .items = 1 << 16});
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return 1e3 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
}

// The highest figure of so many new processes, run at once.
double in_processes(const Figure& figure, int count = 1) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  for (int process = 0; process < count; ++process) {
    if (fork() != 0) continue;
    try {
      const double result = figure();
      _exit(write(ends[1], &result, sizeof result) > 0 ? 0 : 1);
    } catch (const std::exception& error) {
      fmt::print(stderr, "heddle-scaling: {}\n", error.what());
      _exit(1);
    }
  }
  close(ends[1]);
  double highest = 0;
  for (double result = 0; read(ends[0], &result, sizeof result) > 0 && wait(nullptr) > 0; --count)
    highest = std::max(highest, result);
  close(ends[0]);
  if (count != 0) throw std::runtime_error("a measurement failed");
  return highest;
}

// Each figure is the best of three, taken in turn.
void compare(const char* what, const Figure& small, const Figure& large, int large_processes = 1) {
  double first = HUGE_VAL, second = HUGE_VAL;
  for (int round = 0; round < 3; ++round) {
    first = std::min(first, in_processes(small));
    second = std::min(second, in_processes(large, large_processes));
  }
  fmt::print("{:<64}{:>9.2f}{:>9.2f}{:>8.2f}x\n", what, first, second, second / first);
  std::fflush(stdout);
}

}  // namespace

int main(int count, char** arguments) try {
  const auto is_wanted = [&](std::string_view part) { return count == 1 || arguments[1] == part; };
  if (count > 2 || !(is_wanted("length") || is_wanted("buffers") || is_wanted("memory") || is_wanted("sharing"))) {
    fmt::print(stderr, "usage: heddle-scaling [length|buffers|memory|sharing]\n");
    return 2;
  }
  if (is_wanted("length")) {
    compare("us a launch: 100,000 and 1,000,000", cost_of({100'000}), cost_of({1'000'000}));
    compare("  all queued before any runs", cost_of({100'000, 2, true}), cost_of({1'000'000, 2, true}));
  }
  if (is_wanted("buffers")) {
    compare("us a launch: 1,000 and 10,000 buffers", cost_of({200'000, 1000}), cost_of({200'000, 10'000}));
    compare("  all queued before any runs", cost_of({200'000, 1000, true}), cost_of({200'000, 10'000, true}));
  }
  if (is_wanted("memory")) {
    const double few = in_processes(peak_mebibytes_after(1'000'000));
    const double many = in_processes(peak_mebibytes_after(10'000'000));
    fmt::print("{:<64}{:>9.2f}{:>9.2f}{:>8.2f}x\n", "peak MiB: 1,000,000 and 10,000,000 launches", few, many,
               many / few);
    std::fflush(stdout);
  }
  if (is_wanted("sharing")) {
    for (const auto& [launches, items] : {std::pair(300'000U, 64U), {50'000U, 1U << 16}}) {
      const Figure cost = cost_of({.launches = launches, .items = items});
      compare(fmt::format("us a launch of {} work-items: alone, and the slower of two", items).c_str(), cost, cost, 2);
    }
    fmt::print("{:<64}{:>9.2f}\n", "ms of CPU in an idle second", in_processes(idle_milliseconds_in_a_second));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle-scaling: %s\n", error.what());
  return 1;
}
