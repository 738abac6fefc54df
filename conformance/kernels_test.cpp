// Kernel objects and their arguments.
#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using Kernels = Fixture;
using testing::ElementsAre;

TEST_F(Kernels, ArgumentInfoGivesTheDeclaration) {
  SKIP_BY_WAY_OF_SPIRV("a module does not have its source's types");
  const Kernel k = kernel(
      "typedef struct { int a; } pair;"
      "kernel void k(global const float4* restrict in, local volatile unsigned int* scratch, constant pair* table, "
      "long n) {}",
      "-cl-kernel-arg-info");
  const auto describe = [&](cl_uint i) {
    return std::tuple(info_text(clGetKernelArgInfo, k, i, CL_KERNEL_ARG_TYPE_NAME),
                      info_text(clGetKernelArgInfo, k, i, CL_KERNEL_ARG_NAME),
                      info<cl_int>(clGetKernelArgInfo, k, i, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                      info<cl_long>(clGetKernelArgInfo, k, i, CL_KERNEL_ARG_TYPE_QUALIFIER));
  };
  using testing::FieldsAre;
  EXPECT_THAT(describe(0), FieldsAre("float4*", "in", CL_KERNEL_ARG_ADDRESS_GLOBAL,
                                     CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
  EXPECT_THAT(describe(1), FieldsAre("uint*", "scratch", CL_KERNEL_ARG_ADDRESS_LOCAL, CL_KERNEL_ARG_TYPE_VOLATILE));
  EXPECT_THAT(describe(2), FieldsAre("pair*", "table", CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST));
  EXPECT_THAT(describe(3), FieldsAre("long", "n", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_TYPE_NONE));
}

TEST_F(Kernels, ArgumentsAreCapturedAtEnqueueAndCopiedByAClone) {
  const Kernel original = kernel("kernel void k(global int* v, int i, int n) { v[i] = n; }");
  const Memory values = zeros<cl_int>(3);
  const Event gate = user_event();
  barrier(queue, {gate});
  run(original, {1}, values, 0, 7);
  const Kernel clone = clCloneKernel(original, Checked());
  run(original, {1}, values, 1, 8);
  set_argument(clone, 1, 2);
  launch(queue, clone, {1});
  complete(gate);
  EXPECT_THAT(read<cl_int>(values), ElementsAre(7, 8, 7));
}

TEST_F(Kernels, ABufferArgumentMayBeNull) {
  const Kernel k = kernel("kernel void k(global int* out, global int* a, constant int* b) { *out = 1 + !a + !b; }");
  const Memory out = zeros<cl_int>(1);
  set_arguments(k, out, out, out);
  check(clSetKernelArg(k, 1, sizeof(cl_mem), nullptr));
  set_argument(k, 2, Memory());
  launch(queue, k, {1});
  EXPECT_THAT(read<cl_int>(out), ElementsAre(3));
}

TEST_F(Kernels, ScalarsAndVectorsOfEverySizeArrive) {
  const Memory out = zeros<cl_long>(6);
  run(kernel(R"(kernel void k(global long* out, char a, float3 b, short c, long16 d, uchar2 e, float f) {
        out[0] = a, out[1] = b.z, out[2] = c, out[3] = d.sf, out[4] = e.y, out[5] = f;
      })"),
      {1}, out, cl_char{-1}, cl_float3{{0, 0, 2}}, cl_short{-3},
      cl_long16{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}}, cl_uchar2{{0, 250}}, 6.0F);
  EXPECT_THAT(read<cl_long>(out), ElementsAre(-1, 2, -3, 4, 250, 6));
}

TEST_F(Kernels, EachWorkItemHasItsOwnCopyOfAStructArgument) {
  struct Small {
    cl_char tag;
    cl_float weight;
  };
  struct Large {
    cl_char tag;
    cl_int4 vector;
    cl_int table[50];
  };
  Large large{1, {{0, 0, 0, 20}}, {}};
  for (cl_int i = 0; i < 50; ++i) large.table[i] = 1000 * i;
  const Memory out = zeros<cl_int>(50);
  run(kernel(R"(typedef struct { char tag; float weight; } small;
      typedef struct { char tag; int4 vector; int table[50]; } large;
      kernel void k(small s, global int* out, large l) {
        size_t i = get_global_id(0);
        l.table[49 - i] = -1;
        l.table[i] += l.tag++ + l.vector.w + s.tag * s.weight;
        out[i] = l.table[i];
      })"),
      {50}, Small{3, 100}, out, large);
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(50, [](size_t i) { return 1000 * i + 321; }));
}

TEST_F(Kernels, LocalArgumentsAndVariablesAreDisjointAlignedAndCounted) {
  const Kernel k = kernel(R"(kernel void k(global int* out, local char* a, local long16* b, local short* c) {
    local char own[3];
    size_t i = get_local_id(0);
    own[i] = 1, a[i] = 2, b[i] = 3, c[i] = 4;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = own[2 - i] * 1000 + a[2 - i] * 100 + b[2 - i].sf * 10 + c[2 - i] + (size_t)b % 128 + (size_t)c % 2;
  })");
  const Memory out = zeros<cl_int>(3);
  run(k, Range({3}, {3}), out, LocalBytes{3}, LocalBytes{384}, LocalBytes{6});
  EXPECT_THAT(read<cl_int>(out), testing::Each(1234));
  EXPECT_GE(info<cl_ulong>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_LOCAL_MEM_SIZE), 396U);
}

TEST_F(Kernels, WorkItemsMayWriteDifferentComponentsOfOneVector) {
  constexpr size_t vectors = 4096;
  // Four neighbours share a vector, in which each sets the component of its own number to its id.
  for (const std::string sets :
       {"(*p)[i & 3] = i;",
        "if ((i & 3) == 0) p->x = i; if ((i & 3) == 1) p->y = i; if ((i & 3) == 2) p->z = i; if ((i & 3) == 3) p->w = "
        "i;",
        "if ((i & 3) == 0) p->wx = (int2)(i + 3, i); if ((i & 3) == 1) p->yz = (int2)(i, i + 1);"}) {
    for (const std::string& body : {"global int4* p = out + i / 4;" + sets,
                                    "local int4 tile[16]; local int4* p = tile + i % 64 / 4;" + sets +
                                        "barrier(CLK_LOCAL_MEM_FENCE); if (i % 4 == 0) out[i / 4] = *p;"}) {
      const Memory out = zeros<cl_int>(4 * vectors);
      run(kernel("kernel void k(global int4* out) { int i = get_global_id(0);" + body + "}"),
          Range({4 * vectors}, {64}), out);
      EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(4 * vectors, [](size_t i) { return i; })) << body;
    }
  }
}

TEST_F(Kernels, AllOfAProgramsKernelsAreMadeAtOnce) {
  const Program program = build("void helper() {} kernel void a() {} kernel void b(int n) {}");
  cl_kernel made[2] = {};
  EXPECT_EQ(clCreateKernelsInProgram(program, 1, made, nullptr), CL_INVALID_VALUE);
  check(clCreateKernelsInProgram(program, 2, made, nullptr));
  std::vector<std::string> names;
  for (cl_kernel handle : made) names.push_back(info_text(clGetKernelInfo, Kernel(handle), CL_KERNEL_FUNCTION_NAME));
  EXPECT_THAT(names, testing::UnorderedElementsAre("a", "b"));
}

TEST_F(Kernels, SubGroupQueriesAgreeWithWhatAKernelSees) {
  SKIP_WITHOUT("__opencl_c_subgroups");
  const Kernel k =
      kernel("kernel void k(global ulong* v) { v[0] = get_max_sub_group_size(), v[1] = get_num_sub_groups(); }",
             "-cl-std=CL3.0");
  const size_t local[] = {16, 4};
  const auto ask = [&](int name) {
    return info<size_t>(clGetKernelSubGroupInfo, k, device(), name, sizeof local, local);
  };
  const Memory seen = zeros<cl_ulong>(2);
  run(k, Range({16, 4}, {16, 4}), seen);
  EXPECT_THAT(read<cl_ulong>(seen),
              ElementsAre(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE), ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE)));
}

}  // namespace
}  // namespace heddle::conformance
