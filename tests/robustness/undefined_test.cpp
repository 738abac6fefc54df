// What the language leaves undefined, or LLVM gets wrong, comes out as on vendors' devices. The expected values are
// from plain loops in unsigned arithmetic. CTest runs these at each SIMD level and on the stand-in GPU.
#include <bit>
#include <climits>
#include <cmath>
#include <cstring>

#include "tests/robustness/testing.h"

namespace heddle::robustness {
namespace {

using testing::Each;
using testing::ElementsAre;

class Undefined : public Fixture {
 protected:
  static constexpr cl_uint items = 128;

  // What `body` returns in each work-item, given its id `i` and the arguments.
  std::vector<cl_int> results(const std::string& body, cl_int a = 0, cl_int b = 0, const std::string& options = "") {
    const Memory out = zeros<cl_int>(items);
    run(kernel("int f(int i, int a, int b, global const int* squares) {" + body + R"(}
               kernel void k(global int* out, int a, int b, global const int* squares) {
                 out[get_global_id(0)] = f(get_global_id(0), a, b, squares);
               })",
               options),
        {items}, out, a, b, buffer(tabulate<cl_int>(1024, [](size_t i) { return i * i; })));
    return read<cl_int>(out);
  }

  template <class Make>
  static std::vector<cl_int> for_each_id(Make make) {
    return tabulate<cl_int>(items, [&](size_t i) { return make(static_cast<cl_uint>(i)); });
  }
};

TEST_F(Undefined, SignedArithmeticWraps) {
  EXPECT_EQ(results("return (i * 214013 * 4001 + 2531011) >> 16;"),
            for_each_id([](cl_uint i) { return static_cast<cl_int>(i * 214013 * 4001 + 2531011) >> 16; }));
  EXPECT_EQ(results("return a + i < a;", INT_MAX - 9), for_each_id([](cl_uint i) { return i > 9; }));
  EXPECT_EQ(results("int n = 0; for (int j = a + i; j > 0; j *= 2) ++n; return n;", 1),
            for_each_id([](cl_uint i) { return std::countl_zero(i + 1); }));
  EXPECT_THAT(results("return mad_hi(a, a, a) < 0;", INT_MAX), Each(1));
}

TEST_F(Undefined, AnIndexThatWrapsInOneLaunchAndNotInAnotherIsRightInBoth) {
  const Kernel k = kernel(R"(kernel void k(global int* out, global const int* in, int step, int back, long bias) {
                               int i = get_global_id(0), sum = 0;
                               for (int j = 0; j < 3; ++j) sum += in[j * step + i - j * back] + in[(i + step) + bias];
                               out[i] = sum;
                             })");
  const Memory in = buffer(tabulate<cl_int>(items + 2, std::identity())), out = zeros<cl_int>(items);
  for (const cl_int step : {1, INT_MIN, 7, INT_MAX - static_cast<cl_int>(items)}) {
    run(k, {items}, out, in, step, static_cast<cl_int>(static_cast<cl_uint>(step) - 1), -cl_long{step});
    EXPECT_EQ(read<cl_int>(out), for_each_id([](cl_uint i) { return 6 * i + 3; })) << step;
  }
}

TEST_F(Undefined, AnIndexMayOverflowInTheItemsThatSkipIt) {
  EXPECT_EQ(results("return i < a ? -1 : squares[(b + (i - a)) + 0x80000000L];", 5, INT_MIN),
            for_each_id([](cl_uint i) { return i < 5 ? ~0U : (i - 5) * (i - 5); }));
  EXPECT_EQ(
      results("int n = squares[2] + b - 4; if (i < a) return -1; return squares[(n + i - a) - (long)b];", 5, INT_MIN),
      for_each_id([](cl_uint i) { return i < 5 ? ~0U : (i - 5) * (i - 5); }));
}

TEST_F(Undefined, AnIndexThatIsHoistedOutOfALoopMayBeWildInTheItemsThatSkipIt) {
  const Kernel k = kernel(R"(kernel void k(global int* out, int first, int turns, int least, long bias) {
                               const int i = get_global_id(0);
                               for (int turn = 0; turn < turns; ++turn)
                                 if (i >= first) out[(i - first) * 2] += 1, out[(least + (i - first) * 2) + bias] += 2;
                             })");
  const Memory out = zeros<cl_int>(size_t{2} * items);
  run(k, {items}, out, 3, 2, INT_MIN, cl_long{1} - INT_MIN);
  EXPECT_EQ(read<cl_int>(out),
            tabulate<cl_int>(size_t{2} * items, [](size_t at) { return at / 2 < items - 3 ? 2 + at % 2 * 2 : 0; }));
}

TEST_F(Undefined, TheLowestNumberOverMinusOneIsItself) {
  EXPECT_EQ(results("return (a + i) / b + (a + i) % b;", INT_MIN, -1),
            for_each_id([](cl_uint i) { return 0x80000000U - i; }));
  EXPECT_THAT(results("int low = INT_MIN, minus = -1; return low / minus;"), Each(INT_MIN));
}

TEST_F(Undefined, AFloatOutOfRangeSaturatesWhetherItIsConstantOrLoaded) {
  const std::vector<cl_float> floats{NAN, INFINITY, -INFINITY, 3e9F, -3e9F, -1.5F, 300.5F, 2147483648.0F};
  const std::vector<cl_int> as_int{0, INT_MAX, INT_MIN, INT_MAX, INT_MIN, -1, 300, INT_MAX};
  const std::vector<cl_uint> as_uint{0, UINT_MAX, 0, 3000000000, 0, 0, 300, 2147483648};
  const Memory out = zeros<cl_int>(3 * items);
  run(kernel(R"(kernel void k(global int* out, global const float* in) {
                  size_t i = get_global_id(0);
                  vstore3((int3)((int)in[i], convert_uint(in[i]), (uchar)in[i]), i, out);
                })"),
      {items}, out, buffer(tabulate<cl_float>(items, [&](size_t i) { return floats[i % floats.size()]; })));
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(3 * items, [&](size_t at) {
              const size_t which = at / 3 % floats.size();
              return at % 3 == 1 ? static_cast<cl_int>(as_uint[which]) : as_int[which] & (at % 3 == 0 ? ~0 : 0xff);
            }));
  EXPECT_EQ(results("int nearest = INFINITY; return min(nearest, i);"), for_each_id(std::identity()));
  EXPECT_THAT(results("return convert_int4((float4)-1e10f).y == INT_MIN && (long)1e30 == LONG_MAX;"), Each(1));
}

TEST_F(Undefined, InfinitiesSurviveRelaxedMaths) {
  EXPECT_EQ(
      results("float best = INFINITY; for (int j = 0; j < i % 3; ++j) best = fmin(best, j + a); return best < 1e9f;", 4,
              0, "-cl-fast-relaxed-math"),
      for_each_id([](cl_uint i) { return i % 3 != 0; }));
}

TEST_F(Undefined, AReadOutsideAnArrayThatIsMaskedOffDoesNoHarm) {
  EXPECT_THAT(
      results("int w[3] = {5, 6, 7}, s = 0; for (int j = -1; j <= 3; ++j) s += w[j] * (j >= 0 && j < 3); return s;"),
      Each(18));
  EXPECT_EQ(results("int w[2] = {i, a}, s = 0; for (int j = 0; j < 3; ++j) s += w[j] & -(j < 2); return s;", 3),
            for_each_id([](cl_uint i) { return i + 3; }));
  EXPECT_THAT(results("int4 v = a; int s = 0; for (int j = 0; j < 5; ++j) s += v[j] * (j < 4); return s;", 2), Each(8));
}

TEST_F(Undefined, ASearchMayReadOneElementTooManyBeforeItTestsItsIndex) {
  EXPECT_EQ(results(R"(int t[6];
                       for (int j = 0; j < 6; ++j) t[j] = squares[i + 5 - j];
                       for (int next = 1; next < a; ++next) {
                         int x = t[next], j = next - 1;
                         for (; t[j] > x && j >= 0; --j) t[j + 1] = t[j];
                         t[j + 1] = x;
                       }
                       return t[0];)",
                    6),
            for_each_id([](cl_uint i) { return i * i; }));
  EXPECT_EQ(results("const int table[4] = {3, 5, 7, 11}; return select(0, table[i % 6 - 1], i % 6 > 0 && i % 6 < 5);"),
            for_each_id([](cl_uint i) { return std::array{0, 3, 5, 7, 11, 0}.at(i % 6); }));
}

TEST_F(Undefined, ATestOfAnUninitialisedValueTakesOneSideOrTheOther) {
  EXPECT_THAT(results("int never, n = 0; if (never > 3) n += squares[1]; else n += a; return n;", 1), Each(1));
  EXPECT_EQ(results(R"(int t[4], n = 0;
                       if (t[0] == 7777) n = squares[0];
                       for (int j = 0; j < 4; ++j) t[(j + a) & 3] = i;
                       if (t[4] == 7777) n += squares[0];
                       return t[i & 3] + n;)"),
            for_each_id(std::identity()));
}

TEST_F(Undefined, GotosMayEnterNestedLoopsAnywhere) {
#define BOTH(...)                  \
  const char* body = #__VA_ARGS__; \
  const auto in_cpp = [](cl_uint i) { __VA_ARGS__ }
  // NOLINTBEGIN(cppcoreguidelines-avoid-goto)
  // clang-format off
  BOTH(unsigned v = i, turns = 0;
       switch (i % 4) { case 1: goto second; case 2: goto third; case 3: goto fourth; default: break; }
       first: v = v * 3 + 1; if (++turns % 3 == 1) goto third;
       second: v = v * 5 + 2; if (++turns < 4) goto fourth;
       third: v = v * 7 + 3; if (++turns < 6) goto first;
       fourth: v = v * 9 + 4; if (++turns < 11) goto second;
       return v;);
  // clang-format on
  // NOLINTEND(cppcoreguidelines-avoid-goto)
#undef BOTH
  EXPECT_EQ(results(body), for_each_id(in_cpp));
}

TEST_F(Undefined, ANarrowingStoreInOneLaneLeavesItsNeighboursAlone) {
  for (const auto& [narrow, wide, bytes] : {std::tuple("uchar", "uint", 1U),
                                            {"uchar", "ushort", 1U},
                                            {"ushort", "uint", 2U},
                                            {"uint", "ulong", 4U},
                                            {"uchar", "ulong", 1U}}) {
    for (const size_t group : {16U, 32U}) {
      const Memory out = buffer(std::vector<cl_uchar>(size_t{items} * bytes, 0xee));
      run(kernel(fmt::format(R"(kernel void k(global {}* out, global const {}* in) {{
                                  if (get_local_id(0) % 16 == 3) out[get_global_id(0)] = in[get_global_id(0)];
                                }})",
                             narrow, wide)),
          Range({items}, {group}), out, buffer(std::vector<cl_ulong>(items, 0x1111111111111111)));
      EXPECT_EQ(read<cl_uchar>(out), tabulate<cl_uchar>(size_t{items} * bytes,
                                                        [&](size_t at) { return at / bytes % 16 == 3 ? 0x11 : 0xee; }))
          << wide << " to " << narrow << " in groups of " << group;
    }
  }
}

TEST_F(Undefined, OnePointerMayBeIndexedAsTwoTypes) {
  EXPECT_EQ(results("int j = squares[i] & 63; int2 pair = ((global const int2*)squares)[j]; "
                    "return pair.x + pair.y + squares[j];"),
            for_each_id([](cl_uint i) {
              const cl_uint j = i * i & 63;
              return 4 * j * j + (2 * j + 1) * (2 * j + 1) + j * j;
            }));
}

TEST_F(Undefined, ANanKeepsItsBitsThroughChangesOfSign) {
  const Memory out = zeros<cl_uint>(5);
  run(kernel(R"(kernel void k(global uint* out, global const float* in) {
                  const float x = *in;
                  vstore4((uint4)(as_uint(x) ^ 0x80000000, as_uint(x) & 0x7fffffff, as_uint(copysign(x, in[1])), x > 0),
                          0, out);
                  ((global float*)out)[4] = -x;
                })"),
      {1}, out, buffer<cl_uint>({0xffc01234, 0x3f800000}));
  EXPECT_THAT(read<cl_uint>(out), ElementsAre(0x7fc01234, 0x7fc01234, 0x7fc01234, 0, 0x7fc01234));
}

TEST_F(Undefined, ThreeNeighbouringValuesAreReadWithoutAFourth) {
  const Memory out = zeros<cl_int>(1);
  run(kernel(
          R"(kernel void k(global int* out, global const int* words, global const uchar* bytes, int a, int b, int c) {
                  *out = words[0] + words[1] + words[2] + bytes[0] + bytes[1] + bytes[2] + a * b * c;
                })"),
      {1}, out, buffer<cl_int>({100, 200, 300}), buffer<cl_uchar>({10, 20, 30}), 1, 2, 3);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(666));
}

TEST_F(Undefined, ABufferMayBeReadThroughOneArgumentAndWrittenThroughAnother) {
  for (const char* input : {"global const int* restrict", "constant int*"}) {
    const Memory values = buffer(for_each_id(std::identity()));
    run(kernel(fmt::format("kernel void k({} in, global int* restrict out) {{"
                           "  out[get_global_id(0)] = in[get_global_id(0)] + 1; }}",
                           input)),
        {items}, values, values);
    EXPECT_EQ(read<cl_int>(values), for_each_id([](cl_uint i) { return i + 1; })) << input;
  }
}

TEST_F(Undefined, AValueThatOneItemReadsAndThenReplacesIsItsOwn) {
  const Memory out = zeros<cl_int>(1);
  run(kernel(R"(kernel void k(global int* out, global int* counter) {
                  const int before = *counter;
                  if (get_local_id(0) == 0) *counter = before + 1;
                  barrier(CLK_GLOBAL_MEM_FENCE);
                  if (get_local_id(0) == 0) *out = before;
                })"),
      Range({items}, {items}), out, buffer<cl_int>({41}));
  EXPECT_THAT(read<cl_int>(out), ElementsAre(41));
}

TEST_F(Undefined, ALaterLaunchMayFollowAnAddressThatAnEarlierOneStored) {
  const Program program = build(R"(
      typedef struct { global uint* data; } Table;
      kernel void keep(global Table* table, global uint* data) { table->data = data; }
      kernel void keep_number(global ulong* table, global uint* data) { *table = (ulong)data; }
      kernel void keep_distance(global long* table, global uint* data) { *table = (long)data - (long)table; }
      kernel void follow_distance(global long* table, global uint* out) { *out = *(global uint*)((global char*)table + *table); }
      kernel void advance(global uint* data, int turns) { for (int j = 0; j < turns; ++j) *data = *data * *data + 1; }
      kernel void follow(global const Table* table, global uint* out) { *out = *table->data; }
      kernel void follow_number(global const ulong* table, global uint* out) { *out = *(global uint*)*table; })");
  for (const std::string suffix : {"", "_number", "_distance"}) {
    const Memory table = zeros<cl_ulong>(1), data = zeros<cl_uint>(1), out = zeros<cl_uint>(1);
    run(kernel_of(program, "keep" + suffix), {1}, table, data);
    cl_uint expected = 0;
    for (cl_int turns = 20001; turns < 20008; ++turns) {
      check(clEnqueueFillBuffer(queue, data, &turns, sizeof turns, 0, sizeof turns, 0, nullptr, nullptr));
      run(kernel_of(program, "advance"), {1}, data, turns);
      run(kernel_of(program, "follow" + suffix), {1}, table, out);
      expected = static_cast<cl_uint>(turns);
      for (cl_int turn = 0; turn < turns; ++turn) expected = expected * expected + 1;
      EXPECT_THAT(read<cl_uint>(out), ElementsAre(expected));
    }
  }
}

// A GPU faults on these, as its vendor's driver does, or runs a warp's work-items together.
using UndefinedOnCpu = Undefined;

TEST_F(UndefinedOnCpu, WideVectorsNeedNoMoreAlignmentThanMallocGives) {
  alignas(128) std::array<cl_float, 4 + 16 * items> storage{};
  std::ranges::fill(storage, 3.0F);
  const Memory wrapped(
      clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 16 * items * sizeof(cl_float), storage.data() + 4, Checked()));
  run(kernel(R"(typedef struct { float16 v; } Boxed;
                kernel void k(global float16* v, global Boxed* boxed) {
                  v[get_global_id(0)] *= 2;
                  Boxed copy = boxed[get_global_id(0)];
                  copy.v += 1;
                  boxed[get_global_id(0)] = copy;
                })"),
      {items}, wrapped, wrapped);
  EXPECT_THAT(read<cl_float>(wrapped), Each(7));
}

TEST_F(UndefinedOnCpu, WordsMayBeReadAtAnyByte) {
  const std::vector<cl_int> squares = tabulate<cl_int>(1024, [](size_t i) { return i * i; });
  EXPECT_EQ(results("return ((global const int*)((global const char*)squares + a))[i / 2];", 65),
            for_each_id([&](cl_uint i) {
              cl_int word = 0;
              std::memcpy(&word, reinterpret_cast<const char*>(squares.data()) + 65 + size_t{i} / 2 * 4, sizeof word);
              return word;
            }));
  EXPECT_EQ(results("uint w[8]; for (int j = 0; j < b; ++j) w[j] = i + j; return *(uint*)((char*)w + a);", 6, 8),
            for_each_id([](cl_uint i) { return (i + 2) << 16; }));
}

TEST_F(UndefinedOnCpu, ALockMayBeTriedInAnInnerLoop) {
  const Memory words = zeros<cl_int>(2);
  run(kernel(R"(kernel void k(global int* lock, int tries) {
                  for (bool has_it = false; !has_it;)
                    for (int try = 0; try < tries; ++try) has_it |= !atomic_max(lock, 1);
                  mem_fence(CLK_GLOBAL_MEM_FENCE);
                  ++lock[1];
                  mem_fence(CLK_GLOBAL_MEM_FENCE);
                  atomic_min(lock, 0);
                })"),
      {items}, words, 3);
  EXPECT_THAT(read<cl_int>(words), ElementsAre(0, items));
}

TEST_F(UndefinedOnCpu, EachItemKeepsWhatItReadUnderALock) {
  const Memory out = zeros<cl_int>(items);
  run(kernel(R"(kernel void k(global int* out) {
                  local int lock, next;
                  if (get_local_id(0) == 0) lock = next = 0;
                  barrier(CLK_LOCAL_MEM_FENCE);
                  while (atomic_xchg(&lock, 1)) {}
                  const int ticket = next++;
                  atomic_xchg(&lock, 0);
                  if (ticket % 2) return;
                  barrier(CLK_LOCAL_MEM_FENCE);
                  out[get_group_id(0) * get_local_size(0) + ticket] += 1;
                })"),
      Range({items}, {32}), out);
  EXPECT_EQ(read<cl_int>(out), for_each_id([](cl_uint i) { return i % 2 == 0; }));
}

}  // namespace
}  // namespace heddle::robustness
