// Struct arguments that are indexed at run time, which a GPU reads from its parameters.
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using StructArguments = Fixture;

TEST_F(StructArguments, AreReadAtAnyIndexAndEachWorkItemChangesItsOwn) {
  struct Table {
    cl_uchar bytes[3];
    cl_int rows[8][5];
  } table{{7, 8, 9}, {}};
  for (int i = 0; i < 40; ++i) table.rows[i / 5][i % 5] = 100 * i;
  for (const cl_uint change : {0U, 1U}) {
    const Memory out = zeros<cl_int>(40);
    run(kernel(R"(typedef struct { uchar bytes[3]; int rows[8][5]; } Table;
                  kernel void k(global int* out, Table t) {
                    const int i = get_global_id(0);
                    if (CHANGE) ++t.bytes[i % 3];
                    out[i] = t.rows[i / 5][i % 5] + t.bytes[i % 3];
                  })",
               fmt::format("-DCHANGE={}", change)),
        {40}, out, table);
    EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(40, [&](size_t i) { return 100 * i + 7 + i % 3 + change; }));
  }
}

}  // namespace
}  // namespace heddle::conformance
