// Program binaries that an earlier release saved load, link, and give the values that their source asks for.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "conformance/harness/harness.h"
#include "support/file_contents.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;

class SavedBinaries : public Fixture {
 protected:
  static constexpr size_t items = 96;

  Program load(const std::string& name) const {
    const std::string bytes = contents_of(HEDDLE_SAVED_FILES "/" + name + ".bin");
    const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
    const size_t size = bytes.size();
    cl_device_id only = device();
    return clCreateProgramWithBinary(context, 1, &only, &size, &data, Checked(), Checked());
  }

  Program executable() const {
    Program program = load("executable");
    check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    return program;
  }
  Kernel saved(const std::string& name) const { return kernel_of(executable(), name); }

  Program compiled(const std::string& source) const {
    Program program = from_source(source);
    check(clCompileProgram(program, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
    return program;
  }

  std::vector<cl_int> link_and_weigh(cl_program caller, cl_program callee) const {
    const std::array parts{caller, callee};
    const Program whole = clLinkProgram(context, 0, nullptr, "", 2, parts.data(), nullptr, nullptr, Checked());
    const Memory out = zeros<cl_int>(items);
    run(kernel_of(whole, "weigh_all"), {items}, out);
    return read<cl_int>(out);
  }
};

TEST_F(SavedBinaries, KeepTheirTypesKernelsAndArguments) {
  const auto type = [&](const char* name) {
    return info<cl_program_binary_type>(clGetProgramBuildInfo, load(name).get(), device(), CL_PROGRAM_BINARY_TYPE);
  };
  EXPECT_EQ(type("executable"), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  EXPECT_EQ(type("library"), CL_PROGRAM_BINARY_TYPE_LIBRARY);
  EXPECT_EQ(type("object"), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);

  const Program program = executable();
  EXPECT_EQ(info_text(clGetProgramInfo, program.get(), CL_PROGRAM_KERNEL_NAMES),
            "look_up;sum_groups;apply;compute;shift_image;rank_in_group;take_ticket;greet");
  const Kernel sum = kernel_of(program, "sum_groups");
  EXPECT_THAT(info_list<size_t>(clGetKernelWorkGroupInfo, sum.get(), device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
              ElementsAre(16, 1, 1));
  EXPECT_EQ(info_text(clGetKernelArgInfo, sum.get(), 1, CL_KERNEL_ARG_NAME), "partial");
  EXPECT_EQ(info_text(clGetKernelArgInfo, sum.get(), 1, CL_KERNEL_ARG_TYPE_NAME), "uint*");
  EXPECT_EQ(info<cl_uint>(clGetKernelArgInfo, sum.get(), 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
            CL_KERNEL_ARG_ADDRESS_LOCAL);
}

TEST_F(SavedBinaries, KeepTheirConstantsAndMacros) {
  const std::vector<cl_int> primes{2, 3, 5, 7, 11, 13};
  const std::vector<cl_int> factors{10, -20, 30, 40};
  const Memory out = zeros<cl_int>(items);
  run(saved("look_up"), {items}, out, buffer(factors));
  EXPECT_EQ(read<cl_int>(out), tabulate<cl_int>(items, [&](size_t i) {
              if (i % 3 == 0) return primes[i % 6] * factors[i % 4];
              return i % 3 == 1 ? static_cast<int>(std::bit_width(i)) - 1 + 7 : -static_cast<int>(i);
            }));
}

TEST_F(SavedBinaries, UseLocalMemoryBarriersAndAtomics) {
  const auto in = tabulate<cl_uint>(items, [](size_t i) { return i * i + 1; });
  std::vector<cl_uint> expected(items / 16);
  for (cl_uint i = 0; i < items; ++i) expected[i / 16] += in[i] * (15 - i % 16);
  const Memory sums = zeros<cl_uint>(expected.size());
  const Memory total = zeros<cl_uint>(1);
  run(saved("sum_groups"), Range({items}, {16}), buffer(in), LocalBytes{16 * sizeof(cl_uint)}, sums, total);
  EXPECT_EQ(read<cl_uint>(sums), expected);
  EXPECT_THAT(read<cl_uint>(total), ElementsAre(std::accumulate(expected.begin(), expected.end(), 0U)));
}

TEST_F(SavedBinaries, TakeAStructByValue) {
  const struct {
    cl_char small = -5;
    cl_long large = 1L << 40;
    std::array<cl_short, 3> steps{100, -200, 300};
    cl_float4 weights{{2, 3, 5, 7}};
  } settings;
  const Memory out = zeros<cl_long>(items);
  run(saved("apply"), {items}, cl_char{9}, settings, out);
  EXPECT_EQ(read<cl_long>(out), tabulate<cl_long>(items, [&](size_t index) {
              const auto i = static_cast<cl_long>(index);
              return 9 - 5 + settings.large * i + settings.steps[index % 3] + 2 * i + 3 + 5 * 2 + 7 * 4;
            }));
}

TEST_F(SavedBinaries, CallTheBuiltInFunctions) {
  const auto in = tabulate<cl_float>(4 * items, [](size_t i) { return i; });
  const Memory reals = zeros<cl_double>(items);
  const Memory bytes = zeros<cl_uchar>(4 * items);
  run(saved("compute"), {items}, buffer(in), reals, bytes);
  EXPECT_THAT(read<cl_double>(reals),
              testing::Pointwise(testing::DoubleNear(1e-4), tabulate<double>(items, [](size_t i) {
                                   const auto x = static_cast<double>(4 * i);
                                   return std::exp(x / 64) + std::sqrt(x + 1) * std::sin(x + 2);
                                 })));
  EXPECT_EQ(read<cl_uchar>(bytes),
            tabulate<cl_uchar>(4 * items, [&](size_t i) { return std::clamp(in[i ^ 3] * 3 - 20, 0.0F, 255.0F); }));
}

TEST_F(SavedBinaries, ReadAndWriteImages) {
  constexpr size_t width = 8;
  constexpr size_t height = 4;
  auto pixels = tabulate<cl_uint>(width * height, [](size_t i) { return 3 * i + 1; });
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height};
  const Memory from = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels.data(), Checked());
  const Memory to = clCreateImage(context, 0, &format, &shape, nullptr, Checked());
  const Sampler wrapping = clCreateSampler(context, CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, Checked());
  run(saved("shift_image"), {width, height}, from, wrapping, to);
  std::vector<cl_uint> shifted(pixels.size());
  const std::array<size_t, 3> origin{};
  const std::array<size_t, 3> region{width, height, 1};
  check(
      clEnqueueReadImage(queue, to, CL_TRUE, origin.data(), region.data(), 0, 0, shifted.data(), 0, nullptr, nullptr));
  EXPECT_EQ(shifted, tabulate<cl_uint>(pixels.size(), [&](size_t i) {
              return pixels[i % width == width - 1 ? i : i + 1] + 1000 * pixels[(i + width) % pixels.size()];
            }));
}

TEST_F(SavedBinaries, CallTheFunctionsOfGroups) {
  const Memory out = zeros<cl_int>(items);
  run(saved("rank_in_group"), Range({items}, {48}), out);
  std::vector<cl_int> expected(items);
  for (size_t i = 0; i < items; ++i) expected[i] = static_cast<cl_int>(i) + (i % 48 == 0 ? 0 : expected[i - 1]);
  EXPECT_EQ(read<cl_int>(out), expected);
}

TEST_F(SavedBinaries, KeepAVariableBetweenLaunches) {
  const Kernel take = saved("take_ticket");
  const Memory out = zeros<cl_uint>(1);
  for (const cl_uint ticket : {40U, 41U}) {
    run(take, {1}, out);
    EXPECT_THAT(read<cl_uint>(out), ElementsAre(ticket));
  }
}

TEST_F(SavedBinaries, Print) {
  const Kernel greet = saved("greet");
  set_arguments(greet, 42, 1.5F);
  testing::internal::CaptureStdout();
  const std::array statuses{try_launch(queue, greet, {1}), clFinish(queue)};
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "saved 0042 1.50 a,ff\n");
  EXPECT_THAT(statuses, testing::Each(CL_SUCCESS));
}

TEST_F(SavedBinaries, LinkWithEachOtherAndWithNewCode) {
  const auto weights = [](size_t times) {
    return tabulate<cl_int>(
        items, [&](size_t i) { return times * ((i % 4) * (i % 4) + static_cast<size_t>(std::popcount(i))); });
  };
  EXPECT_EQ(link_and_weigh(load("object"), load("library")), weights(2));
  EXPECT_EQ(link_and_weigh(compiled("int weigh(int n);\n"
                                    "kernel void weigh_all(global int* v) { v[get_global_id(0)] = "
                                    "weigh(get_global_id(0)); }"),
                           load("library")),
            weights(1));
  EXPECT_EQ(link_and_weigh(load("object"), compiled("int weigh(int n) { return n + 1; }")),
            tabulate<cl_int>(items, [](size_t i) { return 2 * (i + 1); }));
}

}  // namespace
}  // namespace heddle::conformance
