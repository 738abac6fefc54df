// An iterated stencil on the process's first device, beside the values that it should give.
#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "commands/memory_work.h"
#include "platform/hardware.h"
#include "platform/platform.h"
#include "tests/rigs/launches.h"
#include "tests/rigs/queue.h"

namespace heddle::platform {

using namespace commands;

// One kernel. It is compiled without reading the settings, so that can be done once, before any fork.
struct TestCode {
  explicit TestCode(std::string_view source) {
    const auto compiler = compiler::open_compiler({});
    unit = compiler->compile(source, "", {}).product;
    executable = compiler->load(unit).product;
    executable->ptx({});
    if (!executable->kernels().front().has_assembly) executable->footprint({});
  }

  Ref<Program> program() const { return make_program(executable, &unit); }

  compiler::Unit unit;
  std::shared_ptr<compiler::Executable> executable;
};

class Stencil {
 public:
  using Values = std::vector<std::uint32_t>;
  static constexpr std::size_t width = 64;
  static constexpr std::size_t row_bytes = width * sizeof(std::uint32_t);

  static const TestCode& code() {
    static const TestCode made(R"(
      kernel void smooth(global const uint* from, global uint* to, int width, int height) {
        int x = get_global_id(0), y = get_global_id(1);
        to[y * width + x] = from[max(y - 1, 0) * width + x] + 3 * from[y * width + x] + 5 * from[min(y + 1, height - 1) * width + x];
      })");
    return made;
  }

  explicit Stencil(std::size_t height) : height_(height), expected_(width * height) {
    std::iota(expected_.begin(), expected_.end(), 1);
    grids_ = {runtime::Handle::allocate_copy(std::as_bytes(std::span(expected_))),
              runtime::Handle::allocate(row_bytes * height)};
  }

  Ref<runtime::Task> step() {
    const Values from = expected_;
    const auto at = [&](std::size_t row, std::size_t x) { return from[std::min(row, height_ - 1) * width + x]; };
    for (std::size_t y = 0; y < height_; ++y)
      for (std::size_t x = 0; x < width; ++x)
        expected_[y * width + x] = at(y == 0 ? 0 : y - 1, x) + 3 * at(y, x) + 5 * at(y + 1, x);
    const auto all = [](runtime::Handle& grid) { return Slice{{grid, 0}, grid.size()}; };
    const std::vector<Argument> arguments{all(*grids_[0]), all(*grids_[1]), std::int64_t{width},
                                          static_cast<std::int64_t>(height_)};
    std::swap(grids_[0], grids_[1]);
    return queue_.submit(launch_of(*program_, {{width, height_, 1}, {width, 1, 1}}, arguments));
  }

  // Returns false if the grid cannot be read. What is read must be right.
  bool check() {
    Values values(expected_.size());
    if (runtime().wait(*queue_.submit(copy({*grids_[0], 0}, Location(values.data()), grids_[0]->size()))) ==
        runtime::State::failed)
      return false;
    EXPECT_TRUE(values == expected_);
    return true;
  }

 private:
  std::size_t height_;
  Values expected_;
  std::array<Ref<runtime::Handle>, 2> grids_;
  Ref<Program> program_ = code().program();
  TestQueue queue_ = TestQueue(runtime(), devices().front().workers);
};

}  // namespace heddle::platform
