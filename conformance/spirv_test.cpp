// Programs from SPIR-V, and the instructions that Clang does not make of the other tests' kernels. They need spirv-as.
#include "conformance/harness/spirv.h"

#include <algorithm>
#include <array>
#include <climits>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A kernel "k" whose argument %data points to ints, and which has its global id in %id.
struct Assembly {
  std::string needs;
  std::string annotations;
  std::string declarations;  // And other functions.
  std::string body;
  std::string entry = R"(OpEntryPoint Kernel %k "k" %ids)";

  std::string text() const {
    return fmt::format(R"(
        OpCapability Addresses
        OpCapability Kernel
        OpCapability Linkage
        OpCapability Int8
        OpCapability Int64
        {}
        %std = OpExtInstImport "OpenCL.std"
        OpMemoryModel Physical64 OpenCL
        {}
        {}
        OpDecorate %ids BuiltIn GlobalInvocationId
        %void = OpTypeVoid
        %bool = OpTypeBool
        %char = OpTypeInt 8 0
        %int = OpTypeInt 32 0
        %long = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %int2 = OpTypeVector %int 2
        %long3 = OpTypeVector %long 3
        %to_int = OpTypePointer CrossWorkgroup %int
        %to_ids = OpTypePointer Input %long3
        %of_kernel = OpTypeFunction %void %to_int
        %of_int = OpTypeFunction %int %int
        %ids = OpVariable %to_ids Input
        %i0 = OpConstant %int 0
        %i1 = OpConstant %int 1
        %i2 = OpConstant %int 2
        %i4 = OpConstant %int 4
        %i8 = OpConstant %int 8
        {}
        %k = OpFunction %void None %of_kernel
        %data = OpFunctionParameter %to_int
        %start = OpLabel
        %all_ids = OpLoad %long3 %ids
        %id = OpCompositeExtract %long %all_ids 0
        {}
        OpReturn
        OpFunctionEnd)",
                       needs, entry, annotations, declarations, body);
  }
};

// Each work-item has two ints, %x and %y, and puts %r in the place of the first.
Assembly on_pairs(Assembly assembly) {
  assembly.body = fmt::format(R"(%twice = OpIAdd %long %id %id
                                 %at_x = OpPtrAccessChain %to_int %data %twice
                                 %at_y = OpPtrAccessChain %to_int %at_x %i1
                                 %x = OpLoad %int %at_x
                                 %y = OpLoad %int %at_y
                                 {}
                                 OpStore %at_x %r)",
                              assembly.body);
  return assembly;
}

class Spirv : public Fixture {
 public:
  void SetUp() override {
    SKIP_WITHOUT("cl_khr_il_program");
    static const bool has_assembler = made_by("spirv-as", "OpNop").has_value();
    if (!has_assembler) GTEST_SKIP() << "spirv-as is not installed";
  }

  static std::string assembled(const Assembly& assembly) {
    return made_by("spirv-as --target-env spv1.4", assembly.text()).value();
  }
  Program program_of(const Assembly& assembly) const { return from_spirv(assembled(assembly)); }

  static Kernel built(cl_program program) {
    if (clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) != CL_SUCCESS)
      throw std::runtime_error(build_log(program));
    return kernel_of(program, "k");
  }

  std::vector<int> results(cl_kernel k, const std::vector<std::array<int, 2>>& pairs) const {
    const Memory data = buffer(pairs);
    run(k, {pairs.size()}, data);
    const std::vector<int> all = read<int>(data);
    return tabulate<int>(pairs.size(), [&](size_t i) { return all[2 * i]; });
  }
  std::vector<int> results(const Assembly& assembly, const std::vector<std::array<int, 2>>& pairs) const {
    return results(built(program_of(on_pairs(assembly))), pairs);
  }
};

const Assembly sum_of_pair = on_pairs({.body = "%r = OpIAdd %int %x %y"});

TEST_F(Spirv, AProgramGivesBackItsModuleAndItsBinaryRuns) {
  const std::string module = assembled(sum_of_pair);
  const Program program = from_spirv(module);
  EXPECT_THAT(info_list<char>(clGetProgramInfo, program, CL_PROGRAM_IL), testing::ElementsAreArray(module));
  EXPECT_THAT(info_list<char>(clGetProgramInfo, from_source("x"), CL_PROGRAM_IL), testing::IsEmpty());
  EXPECT_THAT(results(built(program), {{3, 4}}), ElementsAre(7));

  const auto size = info<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  std::vector<unsigned char> binary(size);
  const unsigned char* bytes = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr));
  cl_device_id one = device();
  const Program loaded = clCreateProgramWithBinary(context, 1, &one, &size, &bytes, nullptr, Checked());
  EXPECT_THAT(results(built(loaded), {{5, 4}}), ElementsAre(9));
}

TEST_F(Spirv, ClangsNegativeAlignmentOfALong16IsTaken) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  EXPECT_THAT(results({.annotations = "OpDecorate %variable Alignment 4294967168",
                       .declarations = "%own = OpTypePointer Function %int",
                       .body = R"(%variable = OpVariable %own Function
                                  %address = OpConvertPtrToU %int %variable
                                  %r = OpUMod %int %address %x)"},
                      {{128, 0}}),
              ElementsAre(0));
}

// As Clang writes an array of pointers.
TEST_F(Spirv, AVariableWithTheTypeOfItsFirstMemberHasTheSizeOfItsLifetime) {
  SKIP_WITHOUT("cl_heddle_worker_query");
  const Assembly assembly{.declarations = R"(%own = OpTypePointer Function %to_int
                                             %own_int = OpTypePointer Function %int)",
                          .body = R"(%variable = OpVariable %own Function
                                     %ints = OpBitcast %own_int %variable
                                     OpLifetimeStart %ints 400
                                     %last = OpPtrAccessChain %own_int %ints %i8
                                     OpStore %last %y
                                     %chosen = OpPtrAccessChain %own_int %ints %x
                                     %r = OpLoad %int %chosen)"};
  EXPECT_THAT(results(assembly, {{8, 5}, {8, 6}, {8, 7}}), ElementsAre(5, 6, 7));
}

// SYCL's device_global is such a variable. The assembler has no name for the decoration.
class SpirvVariables : public Spirv {
 public:
  void SetUp() override {
    Spirv::SetUp();
    SKIP_WITHOUT("cl_intel_global_variable_access");
  }

  Program program() const {
    return program_of(on_pairs({.annotations = R"(OpDecorate %first LinkageAttributes "exported" Export
                                                  !0x00050047 %second !6188 !3 "abc"
                                                  !0x00050047 %idle !6147 !2 "old")",
                                .declarations = R"(%first = OpVariable %to_int CrossWorkgroup %i4
                                                   %second = OpVariable %to_int CrossWorkgroup %i8
                                                   %idle = OpVariable %to_int CrossWorkgroup %i2)",
                                .body = R"(%r = OpLoad %int %first
                                           OpStore %second %x)",
                                .entry = R"(OpEntryPoint Kernel %k "k" %ids %first %second)"}));
  }

  cl_int copy(const char* call, cl_program from, const char* name, size_t size, size_t offset, void* data) const {
    using Call = cl_int (*)(cl_command_queue, cl_program, const char*, cl_bool, size_t, size_t, void*, cl_uint,
                            const cl_event*, cl_event*);
    return reinterpret_cast<Call>(clGetExtensionFunctionAddressForPlatform(platform(), call))(
        queue, from, name, CL_TRUE, size, offset, data, 0, nullptr, nullptr);
  }
  cl_int try_read(cl_program from, const char* name, size_t size, size_t offset, void* to) const {
    return copy("clEnqueueReadGlobalVariableINTEL", from, name, size, offset, to);
  }
  int value_of(cl_program from, const char* name) const {
    int value = 0;
    check(try_read(from, name, sizeof value, 0, &value));
    return value;
  }
};

TEST_F(SpirvVariables, AreReadAndWrittenByTheHostAndByKernelsInTurn) {
  const Program variables = program();
  const Kernel k = built(variables);
  EXPECT_EQ(value_of(variables, "abc"), 8);
  EXPECT_EQ(value_of(variables, "old"), 2);
  cl_uchar second_byte = 1;
  check(copy("clEnqueueWriteGlobalVariableINTEL", variables, "exported", 1, 1, &second_byte));
  EXPECT_THAT(results(k, {{77, 0}}), ElementsAre(256 + 4));
  EXPECT_EQ(value_of(variables, "abc"), 77);
}

TEST_F(SpirvVariables, RefuseWhatIsNotThere) {
  const Program variables = program();
  int value = 0;
  EXPECT_EQ(try_read(variables, "abc", 4, 0, &value), CL_INVALID_PROGRAM_EXECUTABLE);
  built(variables);
  EXPECT_EQ(try_read(nullptr, "abc", 4, 0, &value), CL_INVALID_PROGRAM);
  EXPECT_EQ(try_read(variables, "other", 4, 0, &value), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(try_read(variables, "", 4, 0, &value), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(try_read(variables, nullptr, 4, 0, &value), CL_INVALID_VALUE);
  EXPECT_EQ(try_read(variables, "abc", 4, 0, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(try_read(variables, "abc", 4, 1, &value), CL_INVALID_VALUE);
  EXPECT_EQ(try_read(variables, "abc", 2, SIZE_MAX, &value), CL_INVALID_VALUE);
}

TEST_F(Spirv, TheExtensionsEntryPointTakesAModuleOfEitherByteOrder) {
  EXPECT_THAT(info_text(clGetDeviceInfo, device(), CL_DEVICE_IL_VERSION), HasSubstr("SPIR-V_1.4"));
  const auto create = reinterpret_cast<decltype(&clCreateProgramWithIL)>(
      clGetExtensionFunctionAddressForPlatform(platform(), "clCreateProgramWithILKHR"));
  ASSERT_NE(create, nullptr);
  std::string module = assembled(sum_of_pair);
  for (auto word = module.begin(); word != module.end(); word += 4) std::reverse(word, word + 4);
  const Program program = create(context, module.data(), module.size(), Checked());
  EXPECT_THAT(results(built(program), {{3, 4}}), ElementsAre(7));
}

TEST_F(Spirv, WhatIsNotAModuleIsAnInvalidValue) {
  const std::string module = assembled(sum_of_pair);
  EXPECT_EQ(error_of(clCreateProgramWithIL, context, nullptr, module.size()), CL_INVALID_VALUE);
  for (const size_t length : {size_t{0}, size_t{16}, module.size() - 1, module.size() - 4})
    EXPECT_EQ(error_of(clCreateProgramWithIL, context, module.data(), length), CL_INVALID_VALUE) << length;
  EXPECT_EQ(error_of(clCreateProgramWithIL, context, module.data() + 4, module.size() - 4), CL_INVALID_VALUE);
}

TEST_F(Spirv, ConstantsAreSpecialisedForTheBuildsThatFollow) {
  const Program program = program_of(on_pairs({.annotations = R"(OpDecorate %step SpecId 7
                                                                 OpDecorate %is_on SpecId 8)",
                                               .declarations = R"(%step = OpSpecConstant %int 10
                                                                  %is_on = OpSpecConstantTrue %bool
                                                                  %doubled = OpSpecConstantOp %int IMul %step %i2
                                                                  %both = OpSpecConstantComposite %int2 %step %doubled)",
                                               .body = R"(%part = OpVectorExtractDynamic %int %both %x
                                                          %r = OpSelect %int %is_on %part %y)"}));
  EXPECT_THAT(results(built(program), {{0, 5}, {1, 5}}), ElementsAre(10, 20));
  const cl_int step = -3;
  check(clSetProgramSpecializationConstant(program, 7, sizeof step, &step));
  EXPECT_THAT(results(built(program), {{0, 5}, {1, 5}}), ElementsAre(-3, -6));
  const cl_uchar off = 0;
  check(clSetProgramSpecializationConstant(program, 8, sizeof off, &off));
  EXPECT_THAT(results(built(program), {{0, 5}}), ElementsAre(5));

  EXPECT_EQ(clSetProgramSpecializationConstant(program, 9, sizeof step, &step), CL_INVALID_SPEC_ID);
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 7, sizeof off, &off), CL_INVALID_VALUE);
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 7, sizeof step, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clSetProgramSpecializationConstant(from_source(""), 7, sizeof step, &step), CL_INVALID_PROGRAM);
}

std::string imported_function(const char* name) {
  return fmt::format("%{0} = OpFunction %int None %of_int\n%of_{0} = OpFunctionParameter %int\nOpFunctionEnd\n", name);
}

TEST_F(Spirv, ModulesLinkWithEachOtherAndWithOpenClC) {
  const Assembly library{.needs = R"(OpExtension "SPV_KHR_linkonce_odr")",
                         .annotations = R"(OpDecorate %square LinkageAttributes "square" LinkOnceODR)",
                         .declarations = R"(%square = OpFunction %int None %of_int
                                            %n = OpFunctionParameter %int
                                            %first = OpLabel
                                            %squared = OpIMul %int %n %n
                                            OpReturnValue %squared
                                            OpFunctionEnd)",
                         .entry = ""};
  const Assembly user = on_pairs({.annotations = R"(OpDecorate %square LinkageAttributes "square" Import
                                                    OpDecorate %next LinkageAttributes "next" Import)",
                                  .declarations = imported_function("square") + imported_function("next"),
                                  .body = R"(%squared = OpFunctionCall %int %square %x
                                             %r = OpFunctionCall %int %next %squared)"});
  const std::array<Program, 4> parts{program_of(library), program_of(library), program_of(user),
                                     from_source("int next(int n) { return n + 1; }")};
  for (const Program& part : parts)
    check(clCompileProgram(part, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
  const Program linked = clLinkProgram(context, 0, nullptr, "", 4, parts[0].list(), nullptr, nullptr, Checked());
  EXPECT_THAT(results(kernel_of(linked, "k"), {{6, 0}}), ElementsAre(37));
  EXPECT_EQ(clBuildProgram(parts[2], 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
}

TEST_F(Spirv, AKernelHasItsArgumentsNamesAndItsRequiredSize) {
  const Kernel k = built(program_of({.annotations = R"(OpExecutionMode %k LocalSize 4 2 1
                                                       %types = OpString "kernel_arg_type.k.counter*,"
                                                       OpName %data "counts"
                                                       OpDecorate %data FuncParamAttr NoAlias)"}));
  EXPECT_EQ(info_text(clGetKernelArgInfo, k, 0U, CL_KERNEL_ARG_NAME), "counts");
  EXPECT_EQ(info_text(clGetKernelArgInfo, k, 0U, CL_KERNEL_ARG_TYPE_NAME), "counter*");
  EXPECT_EQ(info<cl_bitfield>(clGetKernelArgInfo, k, 0U, CL_KERNEL_ARG_TYPE_QUALIFIER), CL_KERNEL_ARG_TYPE_RESTRICT);
  EXPECT_THAT(info_list<size_t>(clGetKernelWorkGroupInfo, k, device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
              ElementsAre(4, 2, 1));
}

TEST_F(Spirv, AModulusHasTheDivisorsSign) {
  const std::vector<std::array<int, 2>> pairs{{7, 3}, {-7, 3}, {7, -3}, {-7, -3}, {-6, 3}};
  EXPECT_THAT(results({.body = "%r = OpSMod %int %x %y"}, pairs), ElementsAre(1, 2, -2, -1, 0));
  EXPECT_THAT(results({.body = R"(%a = OpConvertSToF %float %x
                                  %b = OpConvertSToF %float %y
                                  %m = OpFMod %float %a %b
                                  %r = OpConvertFToS %int %m)"},
                      pairs),
              ElementsAre(1, 2, -2, -1, 0));
}

TEST_F(Spirv, CarriesAndHighProductsComeSecond) {
  const auto second = [&](const char* opcode) {
    return results({.declarations = "%pair = OpTypeStruct %int %int",
                    .body = fmt::format("%both = {} %pair %x %y\n%r = OpCompositeExtract %int %both 1", opcode)},
                   {{-1, 2}, {1, 2}});
  };
  EXPECT_THAT(second("OpIAddCarry"), ElementsAre(1, 0));
  EXPECT_THAT(second("OpISubBorrow"), ElementsAre(0, 1));
  EXPECT_THAT(second("OpUMulExtended"), ElementsAre(1, 0));
  EXPECT_THAT(second("OpSMulExtended"), ElementsAre(-1, 0));
}

TEST_F(Spirv, BitFieldsMayBeEmptyOrWhole) {
  const auto with_count = [&](const char* instruction) {
    return results({.needs = "OpCapability BitInstructions\nOpExtension \"SPV_KHR_bit_instructions\"",
                    .declarations = "%bits = OpConstant %int 0x12345a80\n%other = OpConstant %int 0xfedcba97",
                    .body = fmt::format("%r = {} %x %y", instruction)},
                   {{8, 0}, {8, 4}, {0, 32}});
  };
  EXPECT_THAT(with_count("OpBitFieldUExtract %int %bits"), ElementsAre(0, 0xa, 0x12345a80));
  EXPECT_THAT(with_count("OpBitFieldSExtract %int %bits"), ElementsAre(0, -6, 0x12345a80));
  EXPECT_THAT(with_count("OpBitFieldInsert %int %bits %other"), ElementsAre(0x12345a80, 0x12345780, -0x01234569));
}

TEST_F(Spirv, PackedDotProductsTakeEachFactorsSign) {
  const auto dot = [&](const char* instruction) {
    return results({.needs = R"(OpCapability DotProduct
                                OpCapability DotProductInput4x8BitPacked
                                OpExtension "SPV_KHR_integer_dot_product")",
                    .declarations = "%high = OpConstant %int 0x7fffff00",
                    .body = fmt::format("%r = {} PackedVectorFormat4x8Bit", instruction)},
                   {{0x02ff, 0x03fe}, {0x7f7f, 0x7f7f}});
  };
  EXPECT_THAT(dot("OpSDot %int %x %y"), ElementsAre(6 + 2, 2 * 127 * 127));
  EXPECT_THAT(dot("OpUDot %int %x %y"), ElementsAre(6 + 255 * 254, 2 * 127 * 127));
  EXPECT_THAT(dot("OpSUDot %int %x %y"), ElementsAre(6 - 254, 2 * 127 * 127));
  EXPECT_THAT(dot("OpSDotAccSat %int %x %y %high"), ElementsAre(0x7fffff08, INT_MAX));
}

TEST_F(Spirv, ConversionsSaturateAcrossSignsAndWithinOne) {
  const auto narrowed = [&](const char* opcode) {
    return results({.annotations = "OpDecorate %narrow SaturatedConversion",
                    .body = fmt::format("%narrow = {} %char %x\n%r = OpUConvert %int %narrow", opcode)},
                   {{-200, 0}, {200, 0}});
  };
  EXPECT_THAT(narrowed("OpSConvert"), ElementsAre(0x80, 0x7f));
  EXPECT_THAT(narrowed("OpUConvert"), ElementsAre(0xff, 200));
  EXPECT_THAT(narrowed("OpSatConvertSToU"), ElementsAre(0, 200));
  EXPECT_THAT(narrowed("OpSatConvertUToS"), ElementsAre(0x7f, 0x7f));
}

TEST_F(Spirv, StructsAndBooleansAreValuesWhereWorkItemsPartWays) {
  const auto pairs = [] {
    std::vector<std::array<int, 2>> all(100);
    for (size_t i = 0; i < all.size(); ++i) all[i] = {static_cast<int>(i % 5), static_cast<int>(i)};
    return all;
  }();
  const std::vector<int> got = results({.declarations = R"(%two = OpTypeArray %int %i2
                                                           %record = OpTypeStruct %bool %two
                                                           %empty = OpConstantNull %record)",
                                        .body = R"(%wide = OpUConvert %long %x
                                                   OpSwitch %wide %join 1 %odd 3 %odd 4 %join
                                                   %odd = OpLabel
                                                   %is_big = OpSGreaterThan %bool %x %i2
                                                   %list = OpCompositeConstruct %two %x %y
                                                   %made = OpCompositeConstruct %record %is_big %list
                                                   OpBranch %join
                                                   %join = OpLabel
                                                   %chosen = OpPhi %record %empty %start %made %odd
                                                   %flag = OpCompositeExtract %bool %chosen 0
                                                   %first = OpCompositeExtract %int %chosen 1 0
                                                   %second = OpCompositeExtract %int %chosen 1 1
                                                   %r = OpSelect %int %flag %second %first)"},
                                       pairs);
  EXPECT_EQ(got, tabulate<int>(pairs.size(), [](size_t i) { return i % 5 == 1 ? 1 : i % 5 == 3 ? i : 0; }));
}

TEST_F(Spirv, ALargeConstantInitialisesAVariable) {
  std::string ones;
  for (int i = 0; i < 4999; ++i) ones += " %i1";
  EXPECT_THAT(results({.declarations = fmt::format(R"(%count = OpConstant %int 5000
                                                      %table = OpTypeArray %int %count
                                                      %to_table = OpTypePointer Function %table
                                                      %to_own = OpTypePointer Function %int
                                                      %first = OpConstantComposite %table{} %i8
                                                      %look_up = OpFunction %int None %of_int
                                                      %index = OpFunctionParameter %int
                                                      %begin = OpLabel
                                                      %copy = OpVariable %to_table Function %first
                                                      %place = OpAccessChain %to_own %copy %index
                                                      %found = OpLoad %int %place
                                                      OpReturnValue %found
                                                      OpFunctionEnd)",
                                                   ones),
                       .body = "%r = OpFunctionCall %int %look_up %x"},
                      {{4998, 0}, {4999, 0}}),
              ElementsAre(1, 8));
}

TEST_F(Spirv, APackedStructsMemberNeedsNoAlignment) {
  EXPECT_THAT(
      results({.annotations = "OpDecorate %packed CPacked",
               .declarations = "%packed = OpTypeStruct %char %int\n%to_packed = OpTypePointer CrossWorkgroup %packed",
               .body = R"(%record = OpBitcast %to_packed %at_x
                                  %member = OpAccessChain %to_int %record %i1
                                  %r = OpLoad %int %member)"},
              {{0x04030201, 0x05}}),
      ElementsAre(0x05040302));
}

TEST_F(Spirv, ABuiltInVariableMayBeIndexedByAValue) {
  EXPECT_THAT(
      results({.declarations = "%to_id = OpTypePointer Input %long", .body = R"(%place = OpAccessChain %to_id %ids %x
                                  %found = OpLoad %long %place
                                  %r = OpUConvert %int %found)"},
              {{0, 0}, {1, 0}, {0, 0}}),
      ElementsAre(0, 0, 2));
}

TEST_F(Spirv, IntegersWithNoSignSaturateAsTheImagesFormatSays) {
  SKIP_WITHOUT("__opencl_c_images");
  const Kernel k = built(program_of({.needs = "OpCapability ImageBasic",
                                     .declarations = R"(%image = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
                                                        %int4 = OpTypeVector %int 4
                                                        %of_writer = OpTypeFunction %void %image %int4
                                                        %corner = OpConstantNull %int2
                                                        %writer = OpFunction %void None %of_writer
                                                        %to = OpFunctionParameter %image
                                                        %pixel = OpFunctionParameter %int4
                                                        %begin = OpLabel
                                                        OpImageWrite %to %corner %pixel
                                                        OpReturn
                                                        OpFunctionEnd)",
                                     .entry = R"(OpEntryPoint Kernel %writer "k")"}));
  const auto written = [&](cl_channel_type type) {
    const cl_image_format format{CL_RGBA, type};
    const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 1, 1};
    const Memory image = clCreateImage(context, 0, &format, &description, nullptr, Checked());
    run(k, {1}, image, cl_int4{{-1, 200, 300, 5}});
    const size_t origin[] = {0, 0, 0}, region[] = {1, 1, 1};
    std::array<cl_uchar, 4> pixel{};
    check(clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, pixel.data(), 0, nullptr, nullptr));
    return pixel;
  };
  EXPECT_THAT(written(CL_UNSIGNED_INT8), ElementsAre(255, 200, 255, 5));
  EXPECT_THAT(written(CL_SIGNED_INT8), ElementsAre(255, 127, 127, 5));
}

TEST_F(Spirv, AWorkGroupScansNarrowIntegers) {
  const Kernel k = built(program_of(on_pairs({.needs = "OpCapability Groups",
                                              .annotations = "OpExecutionMode %k LocalSize 4 1 1",
                                              .body = R"(%narrow = OpSConvert %char %x
                                                         %least = OpGroupSMin %char %i2 ExclusiveScan %narrow
                                                         %r = OpSConvert %int %least)"})));
  const Memory data = buffer<int>({9, 0, -3, 0, 4, 0, -8, 0});
  run(k, Range({4}, {4}), data);
  EXPECT_THAT(read<int>(data), ElementsAre(127, 0, 9, 0, -3, 0, -3, 0));
}

// What DPC++ asks of a platform, beyond the specification.
class HeddleSpirv : public Spirv {
 public:
  void SetUp() override {
    SKIP_WITHOUT("cl_heddle_worker_query");
    Spirv::SetUp();
  }
};

TEST_F(HeddleSpirv, BlocksMayComeBeforeThoseThatDefineTheirValues) {
  EXPECT_THAT(results({.body = R"(OpBranch %second
                                  %third = OpLabel
                                  %r = OpIAdd %int %product %i1
                                  OpBranch %last
                                  %second = OpLabel
                                  %product = OpIMul %int %x %y
                                  OpBranch %third
                                  %last = OpLabel)"},
                      {{3, 4}}),
              ElementsAre(13));
}

TEST_F(HeddleSpirv, IntrinsicsAndMangledBuiltInFunctionsMayBeImported) {
  EXPECT_THAT(results({.annotations = R"(OpDecorate %subtract LinkageAttributes "llvm.usub.sat.i32" Import
                                         OpDecorate %count LinkageAttributes "_Z3clzj" Import)",
                       .declarations = R"(%of_two = OpTypeFunction %int %int %int
                                          %subtract = OpFunction %int None %of_two
                                          %a = OpFunctionParameter %int
                                          %b = OpFunctionParameter %int
                                          OpFunctionEnd
                                          )" +
                                       imported_function("count"),
                       .body = "%left = OpFunctionCall %int %subtract %x %y\n%r = OpFunctionCall %int %count %left"},
                      {{3, 4}, {9, 1}}),
              ElementsAre(32, 28));
}

TEST_F(HeddleSpirv, TheTranslatorsFaultyTestForOverflowIsReplaced) {
  const Assembly assembly{
      .annotations = R"(OpDecorate %times LinkageAttributes "spirv.llvm_umul_with_overflow_i32" Export)",
      .declarations = R"(%pair = OpTypeStruct %int %bool
                                             %of_times = OpTypeFunction %pair %int %int
                                             %times = OpFunction %pair None %of_times
                                             %a = OpFunctionParameter %int
                                             %b = OpFunctionParameter %int
                                             %begin = OpLabel
                                             %product = OpIMul %int %a %b
                                             %quotient = OpUDiv %int %product %a
                                             %differs = OpINotEqual %bool %a %quotient
                                             %made = OpCompositeConstruct %pair %product %differs
                                             OpReturnValue %made
                                             OpFunctionEnd)",
      .body = R"(%both = OpFunctionCall %pair %times %x %y
                                     %overflows = OpCompositeExtract %bool %both 1
                                     %r = OpSelect %int %overflows %i1 %i0)"};
  EXPECT_THAT(results(assembly, {{3, 5}, {1 << 16, 1 << 16}}), ElementsAre(0, 1));
}

// oneDPL's algorithms have it.
TEST_F(HeddleSpirv, BytesMayBeMovedOntoThemselves) {
  const Assembly assembly{.annotations = R"(OpDecorate %move LinkageAttributes "llvm.memmove.p1.p1.i64" Import)",
                          .declarations = R"(%no = OpConstantFalse %bool
                                             %of_move = OpTypeFunction %void %to_int %to_int %long %bool
                                             %move = OpFunction %void None %of_move
                                             %p1 = OpFunctionParameter %to_int
                                             %p2 = OpFunctionParameter %to_int
                                             %p3 = OpFunctionParameter %long
                                             %p4 = OpFunctionParameter %bool
                                             OpFunctionEnd)",
                          .body = R"(%wide = OpUConvert %long %i4
                                     %offset = OpIMul %long %id %wide
                                     %from = OpPtrAccessChain %to_int %data %offset
                                     %to = OpPtrAccessChain %to_int %from %i1
                                     %count = OpLoad %int %from
                                     %bytes = OpUConvert %long %count
                                     %moved = OpFunctionCall %void %move %to %from %bytes %no)"};
  const Memory data = buffer<cl_int>({12, 1, 2, 3, 0, 4, 5, 6, 8, 7, 9, 10});
  run(built(program_of(assembly)), {3}, data);
  EXPECT_THAT(read<cl_int>(data), ElementsAre(12, 12, 1, 2, 0, 4, 5, 6, 8, 8, 7, 10));
}

// DPC++ imports these for C++'s own maths functions, under its default options.
TEST_F(HeddleSpirv, IntrinsicsOfMathsAreTheBuiltInFunctions) {
  const Assembly assembly{.annotations = R"(OpDecorate %angle LinkageAttributes "llvm.atan2.f32" Import
                                            OpDecorate %split LinkageAttributes "llvm.frexp.f32.i32" Import
                                            OpDecorate %is LinkageAttributes "llvm.is.fpclass.f32" Import)",
                          .declarations = R"(%pair = OpTypeStruct %float %int
                                             %thousand = OpConstant %float 1000
                                             %of_angle = OpTypeFunction %float %float %float
                                             %of_split = OpTypeFunction %pair %float
                                             %of_is = OpTypeFunction %bool %float %int
                                             %angle = OpFunction %float None %of_angle
                                             %p1 = OpFunctionParameter %float
                                             %p2 = OpFunctionParameter %float
                                             OpFunctionEnd
                                             %split = OpFunction %pair None %of_split
                                             %p3 = OpFunctionParameter %float
                                             OpFunctionEnd
                                             %is = OpFunction %bool None %of_is
                                             %p4 = OpFunctionParameter %float
                                             %p5 = OpFunctionParameter %int
                                             OpFunctionEnd)",
                          .body = R"(%a = OpConvertSToF %float %x
                                     %b = OpConvertSToF %float %y
                                     %radians = OpFunctionCall %float %angle %a %b
                                     %scaled = OpFMul %float %radians %thousand
                                     %whole = OpConvertFToS %int %scaled
                                     %parts = OpFunctionCall %pair %split %b
                                     %exponent = OpCompositeExtract %int %parts 1
                                     %is_negative = OpFunctionCall %bool %is %a %i8
                                     %r = OpSelect %int %is_negative %exponent %whole)"};
  EXPECT_THAT(results(assembly, {{1, 1}, {1, -1}, {-1, 1024}}), ElementsAre(785, 2356, 11));
}

TEST_F(HeddleSpirv, AProductIsFusedOnlyWhereBothInstructionsAllowIt) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "the CPU cannot fuse";
#endif
  const auto rest_of_square = [&](const char* annotations) {
    return results({.annotations = annotations, .body = R"(%a = OpConvertSToF %float %x
                               %b = OpConvertSToF %float %y
                               %square = OpFMul %float %a %a
                               %rest = OpFSub %float %b %square
                               %r = OpConvertFToS %int %rest)"},
                   {{4097, 4096 * 4098}});
  };
  EXPECT_THAT(rest_of_square("OpDecorate %square FPFastMathMode Fast"), ElementsAre(0));
  EXPECT_THAT(rest_of_square("OpDecorate %square FPFastMathMode Fast\nOpDecorate %rest FPFastMathMode Fast"),
              ElementsAre(-1));
}

TEST_F(HeddleSpirv, ASubGroupReadsBlocksAndShufflesAcrossTwoValues) {
  const Kernel k = built(program_of({.needs = R"(OpCapability SubgroupDispatch
                                                 OpCapability SubgroupShuffleINTEL
                                                 OpCapability SubgroupBufferBlockIOINTEL
                                                 OpExtension "SPV_INTEL_subgroups")",
                                     .annotations = "OpExecutionMode %k SubgroupSize 8",
                                     .body = R"(%block = OpSubgroupBlockReadINTEL %int2 %data
                                                %low = OpCompositeExtract %int %block 0
                                                %high = OpCompositeExtract %int %block 1
                                                %down = OpSubgroupShuffleDownINTEL %int %low %high %i2
                                                %up = OpSubgroupShuffleUpINTEL %int %low %high %i1
                                                %moved = OpCompositeConstruct %int2 %down %up
                                                OpSubgroupBlockWriteINTEL %data %moved)"}));
  const Memory data = buffer(tabulate<int>(16, [](size_t i) { return i; }));
  run(k, Range({8}, {8}), data);
  EXPECT_THAT(read<int>(data), ElementsAre(2, 3, 4, 5, 6, 7, 8, 9, 7, 8, 9, 10, 11, 12, 13, 14));
}

TEST_F(HeddleSpirv, TheLogNamesTheInstructionThatIsWrong) {
  const auto log_of = [&](const Assembly& assembly) {
    const Program program = program_of(assembly);
    EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
    return build_log(program);
  };
  const auto names = [](const char* opcode, const char* cause) {
    return testing::AllOf(HasSubstr(std::string(opcode) + " at word "), HasSubstr(cause));
  };
  EXPECT_THAT(log_of({.needs = "OpCapability Pipes"}), names("OpCapability", "Pipes"));
  EXPECT_THAT(log_of({.needs = R"(OpExtension "SPV_KHR_ray_query")"}), names("OpExtension", "SPV_KHR_ray_query"));
  EXPECT_THAT(log_of({.body = "%r = OpDPdx %int %i1"}), names("OpDPdx", "not supported"));
  EXPECT_THAT(log_of({.body = "%r = OpIAdd %int %i1 %id"}), names("OpIAdd", "wrong type"));
  EXPECT_THAT(log_of({.body = "%r = OpFAdd %int %i1 %i1"}), names("OpFAdd", "floating-point"));
  EXPECT_THAT(log_of({.body = "%r = OpIAdd %int %r %i1"}), names("OpIAdd", "not a value"));
  EXPECT_THAT(log_of({.body = "%r = OpExtInst %int %std sin %i1"}), names("OpExtInst", "sin(int)"));
  EXPECT_THAT(log_of({.body = "%r = OpCompositeExtract %long %all_ids 3"}), names("OpCompositeExtract", "no part 3"));
  EXPECT_THAT(log_of({.body = "OpBranch %i1\n%next = OpLabel"}), names("OpBranch", "not a block"));
  EXPECT_THAT(log_of({.annotations = R"(OpDecorate %f LinkageAttributes "_Z3sinf" Import)",
                      .declarations = imported_function("f")}),
              names("OpFunction", "wrong type"));
  EXPECT_THAT(log_of({.annotations = R"(OpDecorate %f LinkageAttributes "__heddle_barrier" Import)",
                      .declarations = imported_function("f")}),
              names("OpFunction", "cannot be used"));
}

TEST_F(HeddleSpirv, AShortModuleThatStandsForAVastOneIsRefused) {
  const auto log_of = [&](const std::string& declarations, const std::string& body = "") {
    const Program program = program_of({.declarations = declarations, .body = body});
    EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
    return build_log(program);
  };
  // In a line, {0} is a number and {1} the next.
  const auto repeated = [](int count, const char* line) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(line), i, i + 1) + "\n";
    return text;
  };
  const std::string first_type = "%t0 = OpTypeStruct %int\n";
  EXPECT_THAT(log_of(first_type + repeated(40, "%t{1} = OpTypeStruct %t{0} %t{0}")), HasSubstr("1000000 members"));
  EXPECT_THAT(log_of(first_type + repeated(300, "%t{1} = OpTypeArray %t{0} %i1")), HasSubstr("nest 255 deep"));
  EXPECT_THAT(log_of(first_type + repeated(30, "%t{1} = OpTypeArray %t{0} %i8")), HasSubstr("too large"));
  EXPECT_THAT(log_of("%v = OpVariable %to_int CrossWorkgroup\n%c0 = OpSpecConstantOp %long ConvertPtrToU %v\n" +
                     repeated(60, "%c{1} = OpSpecConstantOp %long IAdd %c{0} %c{0}")),
              HasSubstr("1024 terms"));
  const std::string arrays = first_type + repeated(6, "%t{1} = OpTypeArray %t{0} %i8");
  EXPECT_THAT(log_of(arrays, "%r = OpLoad %t6 %data"), HasSubstr("4096 scalars"));
  EXPECT_THAT(log_of(arrays, repeated(1000, "%r{0} = OpLoad %t3 %data")), HasSubstr("instructions"));
}

}  // namespace
}  // namespace heddle::conformance
