// On the process's first device, whatever that is.
#include "commands/memory_work.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "platform/hardware.h"
#include "platform/platform.h"
#include "tests/rigs/queue.h"

namespace heddle::platform {
namespace {

using namespace commands;
using runtime::Handle;
using Bytes = std::vector<std::byte>;

Bytes counting(std::size_t size, std::size_t first) {
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(first++ % 251);
  return bytes;
}

class MemoryWork : public testing::Test {
 protected:
  Ref<Handle> on_workers(const Bytes& contents) {
    Ref<Handle> handle = Handle::allocate_copy(contents);
    queue.submit(migrate(std::array{Slice{{*handle, 0}, contents.size()}}, hardware().gpus, true));
    return handle;
  }

  bool holds(Handle& handle, const Bytes& expected) {
    Bytes got(handle.size());
    runtime().wait(*queue.submit(copy({handle, 0}, Location(got.data()), got.size())));
    return std::memcmp(got.data(), expected.data(), got.size()) == 0;
  }

  // Calls visit(offset in `left`, offset in `right`) for each byte of a box.
  template <class Visit>
  static void for_each_byte(BoxSize size, const Box& left, const Box& right, Visit visit) {
    for (std::size_t z = 0; z < size[2]; ++z)
      for (std::size_t y = 0; y < size[1]; ++y)
        for (std::size_t x = 0; x < size[0]; ++x)
          visit(left.start.offset() + x + y * left.row_pitch + z * left.slice_pitch,
                right.start.offset() + x + y * right.row_pitch + z * right.slice_pitch);
  }

  TestQueue queue = TestQueue(runtime(), devices().front().workers);
};

TEST_F(MemoryWork, ACopyLargerThanAllTheStagingBuffersArrivesWhole) {
  const Bytes source = counting(7'000'003, 0);
  Bytes expected(source.size() + 10);
  const Ref<Handle> from = on_workers(source);
  const Ref<Handle> to = on_workers(expected);
  queue.submit(copy({*from, 1}, {*to, 5}, source.size() - 1));
  std::copy(source.begin() + 1, source.end(), expected.begin() + 5);
  EXPECT_TRUE(holds(*to, expected));
}

TEST_F(MemoryWork, ABoxCopyLeavesTheBytesBetweenItsRows) {
  for (const BoxSize size : {BoxSize{7, 5, 3}, BoxSize{101, 90, 40}, BoxSize{110, 95, 2}, BoxSize{1, 1, 30}}) {
    const Bytes source = counting(500'000, 0);
    Bytes expected = counting(500'000, 77);
    const Ref<Handle> from = on_workers(source);
    const Ref<Handle> to = on_workers(expected);
    const Box from_box{{*from, 3}, 120, 12000};
    const Box to_box{{*to, 9}, 110, 110 * 95};
    queue.submit(copy(from_box, to_box, size));
    for_each_byte(size, from_box, to_box,
                  [&](std::size_t read, std::size_t written) { expected[written] = source[read]; });
    EXPECT_TRUE(holds(*to, expected)) << size[0];
  }
}

TEST_F(MemoryWork, AFillRepeatsPatternsOfAnySize) {
  for (const std::size_t length : {1U, 2U, 4U, 6U, 128U}) {
    for (const BoxSize size : {BoxSize{384 * 1000, 1, 1}, BoxSize{384, 30, 20}, BoxSize{length, 1, 1}}) {
      const Bytes pattern = counting(length, 200);
      Bytes expected(400'000);
      const Ref<Handle> to = on_workers(expected);
      const Box box{{*to, 128}, 500, 16000};
      queue.submit(fill(box, size, pattern));
      std::size_t count = 0;
      for_each_byte(size, box, box, [&](std::size_t at, std::size_t) { expected[at] = pattern[count++ % length]; });
      EXPECT_TRUE(holds(*to, expected)) << length << " in rows of " << size[0];
    }
  }
}

TEST_F(MemoryWork, WhatTheProgramAndHostFunctionsWriteReachesLaterTasks) {
  const Ref<Handle> data = on_workers(Bytes(4));
  const Ref<Handle> result = on_workers(Bytes(4));
  const Slice all{{*data, 0}, 4};
  queue.submit(fill(all, std::array{std::byte{1}}));
  runtime().wait(*queue.submit(map(all, runtime::Mode::update)));
  data->host()[1] = data->host()[0] << 1;
  queue.submit(unmap(all, runtime::Mode::update));
  queue.submit(fill({{*data, 3}, 1}, std::array{std::byte{8}}));
  queue.submit(host_function([&] { data->host()[2] = data->host()[3] >> 1; }, {&all, 1}));
  queue.submit(copy(all.start, {*result, 0}, 4));
  EXPECT_TRUE(holds(*result, {std::byte{1}, std::byte{2}, std::byte{4}, std::byte{8}}));
}

}  // namespace
}  // namespace heddle::platform
