// For the tests of the task API, which use it as a program would. They run on the CPU alone, and with two stand-in
// GPUs.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <numeric>
#include <vector>

#include "heddle/heddle.h"

#define EXPECT_REFUSED(statement, cause) \
  EXPECT_THAT([&] { (void)(statement); }, testing::ThrowsMessage<heddle::Error>(testing::HasSubstr(cause)))

namespace heddle {

using Ints = Vector<int>;
using testing::Each;
using testing::ElementsAre;

// Goes round the memory nodes.
inline MemoryNode node(std::size_t turn) {
  const std::size_t gpus = workers().back().node().index();
  return workers()[workers().size() - 1 - turn % (gpus + 1)].node();
}

inline std::vector<int> counting(std::size_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

inline std::vector<int> values_of(const Ints& data) {
  const auto held = data.acquire();
  return {(*held).begin(), (*held).end()};
}

using Function = std::function<void()>;
inline TaskType<Function> call() {
  return TaskType<Function>("call").may_block().cpu([](const Function& function) { function(); });
}

// Types that run on every node.
struct Kernels {
  OpenClProgram program = OpenClProgram::from_source(R"(
    #define I get_global_id(0)
    #define AT(plane, row) (get_global_id(2) * plane + get_global_id(1) * row + I)
    kernel void fill(global int* x, int value) { x[I] = value; }
    kernel void zero(global int* x) { x[I] = 0; }
    kernel void add(global int* x, const global int* y) { x[I] += y[I]; }
    kernel void copy(const global int* x, global int* y) { y[I] = x[I]; }
    kernel void shift(global int* x, int by) { x[I] += by; }
    kernel void mix(global uint* x, ulong plane, ulong row, uint k) { x[AT(plane, row)] = x[AT(plane, row)] * 3 + k; }
    kernel void total(const global uint* x, ulong plane, ulong row, global uint* sum) {
      atomic_add(sum, x[AT(plane, row)]);
    })");
  TaskType<Write<Ints>, int> fill = decltype(fill)("fill").opencl(program, "fill");
  TaskType<Write<Ints>> zero = decltype(zero)("zero").opencl(program, "zero");
  TaskType<ReadWrite<Ints>, Read<Ints>> add = decltype(add)("add").opencl(program, "add");
  TaskType<Read<Ints>, Write<Ints>> copy = decltype(copy)("copy").opencl(program, "copy");
  TaskType<ReadWrite<Ints>, int> shift = decltype(shift)("shift").opencl(program, "shift");
};

inline const Kernels& kernels() {
  static const Kernels made;
  return made;
}

}  // namespace heddle
