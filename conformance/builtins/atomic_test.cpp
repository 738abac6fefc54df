// Atomic functions under contention, and the functions of the generic address space.
#include <fmt/format.h>

#include "conformance/builtins/numbers.h"
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class AtomicFunctions : public Fixture {
 protected:
  static constexpr size_t items = 192;

  // `operation` spells a call from its name, and `object` a variable's type from T. Values fill the type's top bits.
  template <class T>
  void expect_updates(const std::string& operation, const std::string& object, const std::string& options = "") const {
    const auto in = tabulate<T>(items, [](size_t i) { return (i + 1) * 0x9e3779b97f4a7c15U | 0x10; });
    std::vector<T> expected{0, 0, in[0], in[0], static_cast<T>(-1), 0, 0};
    const Memory in_global = buffer(expected), in_local = buffer(expected);
    using Bits = std::make_unsigned_t<T>;
    for (const T x : in) {
      expected = {static_cast<T>(Bits(expected[0]) + Bits(x)),
                  static_cast<T>(Bits(expected[1]) - Bits(x)),
                  std::min(expected[2], x),
                  std::max(expected[3], x),
                  expected[4] & x,
                  expected[5] | (x & 0x7e),
                  expected[6] ^ x};
    }
    run(kernel(fmt::format(R"(
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        #define T {0}
        #define UPDATE(p) {1}add(p, x); {1}sub(p + 1, x); {1}min(p + 2, x); {1}max(p + 3, x); \
                          {1}and(p + 4, x); {1}or(p + 5, x & 0x7e); {1}xor(p + 6, x)
        kernel void k(global const T* in, global {2}* everyone, global T* copy) {{
          local T shared[7];
          const size_t i = get_local_id(0);
          T x = in[get_global_id(0)];
          UPDATE(everyone);
          if (get_group_id(0) != 0) return;
          if (i < 7) shared[i] = copy[i];
          barrier(CLK_LOCAL_MEM_FENCE);
          for (size_t at = i; at < get_global_size(0); at += get_local_size(0)) {{
            x = in[at];
            UPDATE((local {2}*)shared);
          }}
          barrier(CLK_LOCAL_MEM_FENCE);
          if (i < 7) copy[i] = shared[i];
        }})",
                           type_name<T>(), operation, object),
               options),
        Range({items}, {48}), buffer(in), in_global, in_local);
    EXPECT_EQ(read<T>(in_global), expected) << type_name<T>();
    EXPECT_EQ(read<T>(in_local), expected) << type_name<T>();
  }
};

TEST_F(AtomicFunctions, UpdatesOf32BitsAreIndivisible) {
  expect_updates<cl_int>("atomic_", "int");
  expect_updates<cl_uint>("atom_", "uint");
}

TEST_F(AtomicFunctions, UpdatesOf64BitsAreIndivisible) {
  SKIP_WITHOUT("cl_khr_int64_extended_atomics");
  expect_updates<cl_long>("atom_", "long");
  expect_updates<cl_ulong>("atom_", "ulong");
}

TEST_F(AtomicFunctions, C11UpdatesAreIndivisible) {
  SKIP_WITHOUT("__opencl_c_atomic_order_seq_cst");
  SKIP_WITHOUT("cl_khr_int64_extended_atomics");
  expect_updates<cl_uint>("atomic_fetch_", "atomic_uint", "-cl-std=CL3.0");
  expect_updates<cl_long>("atomic_fetch_", "atomic_long", "-cl-std=CL3.0");
}

TEST_F(AtomicFunctions, EachWorkItemSeesADifferentOldValue) {
  const Memory counters = zeros<int>(3), tickets = zeros<int>(items), swapped = zeros<int>(items);
  run(kernel(R"(kernel void k(global int* counters, global int* tickets, global int* swapped) {
                  const int i = get_global_id(0);
                  tickets[i] = atomic_inc(counters);
                  swapped[i] = atomic_xchg(counters + 1, i + 1);
                  for (int guess = 0, seen; (seen = atomic_cmpxchg(counters + 2, guess, guess + 2)) != guess;) guess = seen;
                })"),
      {items}, counters, tickets, swapped);
  const std::vector<int> totals = read<int>(counters);
  EXPECT_THAT(totals, ElementsAre(items, testing::_, 2 * items));
  std::vector<int> seen = read<int>(tickets), values = read<int>(swapped);
  values.push_back(totals[1]);
  std::ranges::sort(seen);
  std::ranges::sort(values);
  EXPECT_EQ(seen, tabulate<int>(items, std::identity()));
  EXPECT_EQ(values, tabulate<int>(items + 1, std::identity()));
}

TEST_F(AtomicFunctions, C11ExchangesWorkOnFloatsAndFlags) {
  SKIP_WITHOUT("__opencl_c_atomic_order_seq_cst");
  const Memory sum = zeros<float>(1), flags = zeros<int>(2);
  run(kernel(R"(kernel void k(global atomic_float* sum, global atomic_int* flags) {
                  float seen = atomic_load_explicit(sum, memory_order_acquire, memory_scope_device);
                  while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.5f)) {}
                  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
                  if (!atomic_flag_test_and_set((global atomic_flag*)flags))
                    atomic_store_explicit(flags + 1, atomic_exchange(flags + 1, 9) + 1, memory_order_release);
                })",
             "-cl-std=CL3.0"),
      {items}, sum, flags);
  EXPECT_THAT(read<float>(sum), ElementsAre(items / 2));
  EXPECT_EQ(read<int>(flags)[1], 1);
}

using GenericPointers = Fixture;

TEST_F(GenericPointers, EachWorkItemsPointerKnowsItsSpaceAndServesBuiltins) {
  SKIP_WITHOUT("__opencl_c_generic_address_space");
  constexpr size_t items = 48;
  const Memory out = zeros<int>(items);
  run(kernel(R"(kernel void k(global int* out) {
                  const size_t i = get_global_id(0);
                  local int shared[48];
                  int own;
                  int* p = i % 3 == 0 ? (int*)&out[i] : i % 3 == 1 ? (int*)&shared[i] : (int*)&own;
                  frexp(8.0f, p);
                  const int space = (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL);
                  out[i] = *p * 10 + space + (i % 3 == 1 && !(get_fence(p) & CLK_LOCAL_MEM_FENCE) ? 100 : 0);
                })",
             "-cl-std=CL3.0"),
      Range({items}, {items}), out);
  EXPECT_EQ(read<int>(out), tabulate<int>(items, [](size_t i) { return 40 + (1 << i % 3); }));
}

}  // namespace
}  // namespace heddle::conformance
