// Inline assembly as NVIDIA's platform takes it. The right answers are from the PTX ISA.
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* on_nvidia = "cl_nv_device_attribute_query";

class InlinePtx : public Fixture {
 public:
  void SetUp() override { SKIP_WITHOUT(on_nvidia); }
};

TEST_F(InlinePtx, TakesEachKindOfRegister) {
  const Memory out = zeros<cl_double>(6);
  run(kernel(R"cl(kernel void k(global double* out, int three) {
                  ushort h; uint low, high, sum = 40; ulong l; float f; double d;
                  asm("add.u16 %0, %1, 1;" : "=h"(h) : "h"((ushort)three));
                  asm("mul.wide.u32 %0, %1, %2;" : "=l"(l) : "r"(three), "n"(1 << 30));
                  asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(l << 3));
                  asm("fma.rn.f32 %0, %1, %1, %2;" : "=&f"(f) : "f"((float)three), "f"(0.5f));
                  d = three;
                  asm("mul.f64 %0, %0, %0;" : "+d"(d));
                  __asm__ volatile("{ .reg .pred p; setp.gt.s32 p, %1, 2; @p add.u32 %0, %0, 2; }" : "+r"(sum) : "r"(three));
                  out[0] = h, out[1] = l, out[2] = high + low, out[3] = f, out[4] = d, out[5] = sum;
                })cl"),
      {1}, out, 3);
  EXPECT_THAT(read<cl_double>(out), ElementsAre(4, 3. * (1 << 30), 6, 9.5, 9, 42));
}

TEST_F(InlinePtx, SeesTheWarpAndReachesGlobalAndLocalMemory) {
  const auto values = tabulate<cl_uint>(128, [](size_t i) { return 7 * i; });
  const Memory in = buffer(values), out = zeros<cl_uint>(values.size());
  const Kernel k = kernel(R"cl(uint from_neighbour(uint x) {
                               asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1;" : "+r"(x));
                               return x;
                             }
                             kernel void k(global const uint* in, global uint* out) {
                               local uint tile[64];
                               uint l = get_local_id(0), x, y, thread;
                               asm("ld.global.u32 %0, [%1];" : "=r"(x) : "l"(in + get_global_id(0)));
                               asm volatile("st.shared.u32 [%0], %1;" : : "l"(tile + l), "r"(x) : "memory");
                               barrier(CLK_LOCAL_MEM_FENCE);
                               asm volatile("ld.shared.u32 %0, [%1];" : "=r"(y) : "r"((uint)(size_t)&tile[63 - l]) : "memory");
                               asm("mov.u32 %0, %%tid.x;" : "=r"(thread));
                               y += 1000 * from_neighbour(thread) + tile[l] - x;
                               asm volatile("st.global.u32 [%0], %1;" : : "l"((ulong)(out + get_global_id(0))), "r"(y) : "memory");
                             })cl");
  run(k, Range({values.size()}, {64}), in, out);
  EXPECT_EQ(read<cl_uint>(out),
            tabulate<cl_uint>(values.size(), [&](size_t i) { return values[i ^ 63] + 1000 * ((i % 64) ^ 1); }));
}

using WithoutInlinePtx = Fixture;

TEST_F(WithoutInlinePtx, AsmIsAName) {
  const Memory out = zeros<cl_int>(1);
  run(kernel("kernel void k(global int* out) { int asm; asm = 4; *out = (int) asm; }"), {1}, out);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(4));
}

// Programs build such a kernel to learn whether they may use assembly.
TEST_F(WithoutInlinePtx, ItFailsTheBuild) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  if (supports(on_nvidia)) GTEST_SKIP() << "the device has a GPU";
  const Program program = from_source(R"(kernel void k() { asm volatile("exit;"); })");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_THAT(build_log(program), HasSubstr("only a GPU can run"));
}

}  // namespace
}  // namespace heddle::conformance
