// CUDA functions and GPU memory, on the stand-in driver.
#include <cuda.h>

#include <atomic>

#include "tasks/testing.h"

namespace heddle {
namespace {

CUdeviceptr pointer(const int* address) { return reinterpret_cast<CUdeviceptr>(address); }

void set_all(CudaStream stream, DeviceView<int, 1> x, int value) {
  ASSERT_EQ(cuMemsetD32Async(pointer(x.data()), static_cast<unsigned>(value), x.size(), stream), CUDA_SUCCESS);
}

void copy_all(CudaStream stream, DeviceView<const int, 1> from, DeviceView<int, 1> to) {
  ASSERT_EQ(cuMemcpyDtoDAsync(pointer(to.data()), pointer(from.data()), to.size() * sizeof(int), stream), CUDA_SUCCESS);
}

class Gpus : public testing::Test {
 protected:
  void SetUp() override {
    if (workers().back().kind() != WorkerKind::cuda) GTEST_SKIP() << "no GPU";
  }

  const TaskType<Write<Ints>, int> fill = TaskType<Write<Ints>, int>("cuda fill").cuda(set_all);
  const TaskType<Read<Ints>, Write<Ints>> copy = TaskType<Read<Ints>, Write<Ints>>("cuda copy").cuda(copy_all);
};

TEST_F(Gpus, EachIsAWorkerWithANodeAndItsContextCurrent) {
  std::atomic<int> gpus = 0;
  on_each_worker([&](Worker worker) {
    if (worker.kind() == WorkerKind::cpu) return;
    CUdevice device = -1;
    EXPECT_EQ(cuCtxGetDevice(&device), CUDA_SUCCESS);
    EXPECT_EQ(worker.name(), "cuda" + std::to_string(device));
    EXPECT_EQ(worker.node().kind(), MemoryKind::cuda);
    ++gpus;
  });
  EXPECT_EQ(gpus, 2);
  EXPECT_THROW(fill.on(WorkerKind::cpu)(Ints(1), 0), NoWorker);
}

TEST_F(Gpus, FunctionsQueueOnTheirStreamAndWriteOnlyTheirPiece) {
  const auto fill_rows =
      TaskType<Write<Matrix<int>>, Scratch<Ints>, int>("rows").cuda([](CudaStream stream, auto m, auto row, int value) {
        set_all(stream, row, value);
        for (std::size_t at = 0; at < m.rows(); ++at)
          cuMemcpyDtoDAsync(pointer(m.data() + at * m.row_stride()), pointer(row.data()), m.columns() * 4, stream);
      });
  std::vector<int> values = counting(10);
  const std::vector<Matrix<int>> columns = Matrix<int>(values, 2, 4, 5).split_into(by_columns, {1, 2, 1});
  const Scratch<Ints> scratch(2);
  fill_rows.on(node(0))(columns[0], scratch, -1);
  fill_rows.on(node(1))(columns[1], scratch, -2);
  fill_rows.on(node(0))(columns[1].slice(by_rows, 1, 2), scratch, -3);
  columns[0].release();
  EXPECT_THAT(values, ElementsAre(-1, -2, -2, 3, 4, -1, -3, -3, 8, 9));
}

TEST_F(Gpus, TheSchedulerTriesEachImplementationOfAType) {
  // Each writes its own number.
  const auto program = OpenClProgram::from_source("kernel void k(global int* x) { x[0] = 2; }");
  const auto type = TaskType<Write<Ints>>("three")
                        .cpu([](std::span<int> x) { x[0] = 0; })
                        .cuda([](CudaStream stream, DeviceView<int, 1> x) { set_all(stream, x, 1); })
                        .opencl(program, "k");
  std::vector<int> seen;
  const Ints data(1);
  for (const WorkerKind kind : {WorkerKind::cpu, WorkerKind::cpu, WorkerKind::cuda, WorkerKind::cuda}) {
    type.on(kind)(data);
    seen.push_back(values_of(data)[0]);
  }
  EXPECT_THAT(seen, ElementsAre(0, 2, 1, 2));
}

TEST_F(Gpus, WhatFollowsAFunctionThatThrowsDoesNotRunOnItsStream) {
  const auto fail = TaskType<ReadWrite<Ints>>("cuda fail").cuda([](CudaStream, auto) { throw std::range_error(""); });
  const Ints data(1);
  const Ints result(1);
  fill.on(node(0)).run(result, 1);
  {
    const auto held = data.acquire_to_write();
    fail.on(node(0))(data);
    copy.on(node(0))(data, result);
  }
  EXPECT_THROW(wait_all(), std::range_error);
  EXPECT_THAT(values_of(result), ElementsAre(1));
}

TEST_F(Gpus, EachKindOfWorkerSeesItsOwnLayout) {
  // The second layout has room for only the first's head.
  using Both = Layouts<Ints, Ints>;
  const auto widen =
      TaskType<Read<Ints>, Write<Ints>>("widen").cpu([](auto from, auto to) { to[0] = to[1] = from[0]; });
  const auto type = TaskType<ReadWrite<Both>>("either")
                        .cpu([](std::span<int> x) { x[0] += static_cast<int>(x.size()); })
                        .cuda([](CudaStream stream, auto x) { set_all(stream, x, 10 * static_cast<int>(x.size())); });
  std::vector<int> values(2);
  {
    const Both both(Ints(values), Ints(1), copy, widen);
    type.on(WorkerKind::cuda)(both);
    type.on(WorkerKind::cpu)(both);
  }
  EXPECT_THAT(values, ElementsAre(12, 10));
}

TEST_F(Gpus, DeviceMemoryCanBeAHomeButAHostPointerCannotPassForIt) {
  const Worker gpu = workers().back();
  const auto on_gpu = [&](const std::function<void()>& function) {
    TaskType<>("on gpu").cuda([&](CudaStream) { function(); }).on(gpu).run();
  };
  std::vector<int> values = counting(4);
  CUdeviceptr memory = 0;
  void* pinned = nullptr;
  on_gpu([&] {
    cuMemAllocHost(&pinned, 16);
    cuMemAlloc(&memory, 16);
    cuMemcpyHtoD(memory, values.data(), 16);
  });
  int* const address = reinterpret_cast<int*>(memory);
  EXPECT_REFUSED(Ints(device_memory(gpu.node(), values.data(), 4)), "host pointer");
  EXPECT_REFUSED(Ints(device_memory(gpu.node(), static_cast<int*>(pinned), 4)), "host pointer");
  EXPECT_REFUSED(Ints(device_memory(gpu.node(), address, 5)), "not an allocation on cuda1");
  EXPECT_REFUSED(Ints(device_memory(node(1), address, 4)), "not an allocation on cuda0");
  {
    const Ints data(device_memory(gpu.node(), address + 1, 3));
    EXPECT_REFUSED(Ints(device_memory(gpu.node(), address, 2)), "another handle already wraps");
    const Ints beside(device_memory(gpu.node(), address, 1));
    for (std::size_t turn = 0; turn < 3; ++turn) kernels().shift.on(node(turn))(data, 10);
  }
  on_gpu([&] {
    cuMemcpyDtoH(values.data(), memory, 16);
    cuMemFree(memory);
    cuMemFreeHost(pinned);
  });
  EXPECT_THAT(values, ElementsAre(0, 31, 32, 33));
}

}  // namespace
}  // namespace heddle
