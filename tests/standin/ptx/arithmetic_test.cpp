// Single instructions, against values worked out from the PTX ISA's descriptions.
#include "tests/standin/testing.h"

namespace heddle::standin::testing {
namespace {

struct Case {
  std::string code;  // Leaves its result in one of %p0, %rs0, %r0 and %rd0.
  std::uint64_t expected;
};

void check(const std::vector<Case>& cases) {
  on_gpu({}, [&] {
    for (const auto& [code, expected] : cases) {
      const auto names = [&](const char* name) { return code.find(name) != std::string::npos; };
      const std::string widen = names("%p0")    ? "selp.b64 %rd0, 1, 0, %p0;"
                                : names("%rs0") ? "cvt.u64.u16 %rd0, %rs0;"
                                : names("%r0")  ? "cvt.u64.u32 %rd0, %r0;"
                                                : "";
      const Outcome outcome = run(module_text(fmt::format("{}; {} st.global.b64 [%rd9], %rd0;", code, widen)), 2);
      EXPECT_EQ(std::uint64_t{outcome.words[1]} << 32 | outcome.words[0], expected) << code;
    }
  });
}

TEST(Arithmetic, IntegersWrapAndHonourTheirSign) {
  check({{"add.s32 %r0, 0x7FFFFFFF, 1", 0x80000000},
         {"sub.s16 %rs0, 1, 2", 0xFFFF},
         {"mul.hi.s32 %r0, -2, 3", 0xFFFFFFFF},
         {"mul.hi.u32 %r0, -2, 3", 2},
         {"mul.hi.u64 %rd0, -1, -1", 0xFFFFFFFFFFFFFFFE},
         {"mul.wide.s16 %r0, -2, 3", 0xFFFFFFFA},
         {"mad.wide.u32 %rd0, 0xFFFFFFFF, 2, 3", 0x200000001},
         {"mad.lo.s32 %r0, -4, 5, 1", 0xFFFFFFED},
         {"mad.lo.cc.u32 %r1, -1, 1, 1; madc.hi.u32 %r0, -2, 3, 4", 7},
         {"dp4a.u32.u32 %r0, 0xFF020304, 0x02010001, 5", 521},
         {"dp4a.s32.u32 %r0, 0xFF000000, 0x80000000, 200", 72},
         {"dp4a.u32.s32 %r0, 0x000000FF, 0x000000FE, 600", 90},
         {"dp4a.s32.s32 %r0, 0x0000FF00, 0x0000FE00, 1", 3},
         {"div.s32 %r0, -7, 2", 0xFFFFFFFD},
         {"rem.s32 %r0, -7, 2", 0xFFFFFFFF},
         {"div.u32 %r0, -7, 2", 0x7FFFFFFC},
         {"div.s64 %rd0, 0x8000000000000000, -1", 0x8000000000000000},
         {"min.s16 %rs0, -1, 1", 0xFFFF},
         {"min.u16 %rs0, -1, 1", 1},
         {"abs.s32 %r0, -5", 5},
         {"add.cc.u64 %rd1, -1, 1; addc.u64 %rd0, 5, 6", 12},
         {"sub.cc.u32 %r1, 0, 1; subc.cc.u32 %r1, 0, 0; subc.u32 %r0, 9, 2", 6},
         {"setp.lt.s32 %p0, -1, 0", 1},
         {"setp.lo.u32 %p0, -1, 0", 0}});
}

TEST(Arithmetic, ShiftsClampAndFieldsExtend) {
  check({{"shl.b32 %r0, 1, 32", 0},
         {"shr.s32 %r0, -8, 100", 0xFFFFFFFF},
         {"shr.u64 %rd0, -1, 64", 0},
         {"shr.u16 %rs0, 0x8000, 15", 1},
         {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
         {"shf.r.clamp.b32 %r0, 5, 7, 40", 7},
         {"prmt.b32 %r0, 0x03820100, 0x07060504, 0x7A42U", 0x07FF0482},
         {"bfe.s32 %r0, 0xF00, 8, 4", 0xFFFFFFFF},
         {"bfe.u32 %r0, 0xF0000000, 30, 8", 3},
         {"bfe.s32 %r0, 0x80000000, 40, 1", 0xFFFFFFFF},
         {"bfi.b32 %r0, 0xF5, 0xFFFF, 4, 4", 0xFF5F},
         {"clz.b64 %r0, 1", 63},
         {"popc.b32 %r0, -1", 32},
         {"brev.b32 %r0, 6", 0x60000000},
         {"mov.b32 %r1, -1; mov.b32 %r2, 2; mov.b64 %rd0, {%r1, %r2}", 0x2FFFFFFFF},
         {"mov.b32 %r1, 0x12345678; { .reg .b16 tmp; mov.b32 {tmp, %rs0}, %r1; } not.b16 %rs0, %rs0", 0xEDCB}});
}

TEST(Arithmetic, FloatsRoundAsAsked) {
  check({{"add.rn.f32 %r0, 0f3F800000, 0f33800000", 0x3F800000},
         {"add.rp.f32 %r0, 0f3F800000, 0f33800000", 0x3F800001},
         {"div.rn.f32 %r0, 0f3F800000, 0f40400000", 0x3EAAAAAB},
         {"div.rz.f32 %r0, 0f3F800000, 0f40400000", 0x3EAAAAAA},
         {"div.full.f32 %r0, 0f3F800000, 0f40400000", 0x3EAAAAAA},
         {"div.approx.f32 %r0, 0f7F000000, 0f7F000000", 0},
         {"fma.rn.f32 %r0, 0f3F800001, 0f3F800001, 0fBF800002", 0x28800000},
         {"sqrt.rm.f64 %rd0, 0d4000000000000000", 0x3FF6A09E667F3BCC},
         {"mul.rn.f32 %r0, 0f00800000, 0f3F000000", 0x00400000},
         {"mul.rn.ftz.f32 %r0, 0f80800000, 0f3F000000", 0x80000000},
         {"add.sat.f32 %r0, 0f3F800000, 0f3F800000", 0x3F800000},
         {"ex2.approx.f32 %r0, 0f40400000", 0x41000000},
         {"rcp.approx.ftz.f64 %rd0, 0d40080000FFFFFFFF", 0x3FD5555500000000},
         {"copysign.f32 %r0, 0f80000000, 0f3F800000", 0xBF800000},
         {"mov.b32 %r1, 0x3C004000; add.rn.f16x2 %r0, %r1, %r1", 0x40004400}});
}

TEST(Arithmetic, NansAndZerosFollowTheIsa) {
  check({{"min.f32 %r0, 0f7FC00000, 0f3F800000", 0x3F800000},
         {"min.f32 %r0, 0f00000000, 0f80000000", 0x80000000},
         {"max.f32 %r0, 0f00000000, 0f80000000", 0},
         {"add.f32 %r0, 0f7FC00123, 0f3F800000", 0x7FFFFFFF},
         {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000", 0},
         {"setp.neu.f32 %p0, 0f7FC00000, 0f00000000", 1},
         {"setp.ge.f64 %p0, 0d8000000000000000, 0d0000000000000000", 1},
         {"testp.infinite.f32 %p0, 0fFF800000", 1},
         {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
         {"cvt.rzi.s64.f32 %rd0, 0f7FC00000", 0x8000000000000000}});
}

TEST(Arithmetic, ConversionsRoundOnceAndSaturate) {
  check({{"cvt.s32.s8 %r0, 0x80", 0xFFFFFF80},
         {"cvt.u64.u32 %rd0, -1", 0xFFFFFFFF},
         {"cvt.sat.u16.s32 %rs0, -3", 0},
         {"cvt.rn.f32.u32 %r0, 0xFFFFFFFF", 0x4F800000},
         {"cvt.rz.f32.u32 %r0, 0xFFFFFFFF", 0x4F7FFFFF},
         {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5F000001},
         {"cvt.rm.f64.u64 %rd0, 0", 0},
         {"cvt.rni.s32.f32 %r0, 0f40200000", 2},
         {"cvt.rmi.s32.f32 %r0, 0fBF000000", 0xFFFFFFFF},
         {"cvt.rzi.u32.f32 %r0, 0fC0000000", 0},
         {"cvt.rzi.s64.f64 %rd0, 0d43E0000000000000", 0x7FFFFFFFFFFFFFFF},
         {"cvt.rpi.f32.f32 %r0, 0fBF000000", 0x80000000},
         {"cvt.rp.f32.f64 %r0, 0d3FF0000000000001", 0x3F800001},
         {"cvt.rn.f16.f32 %rs0, 0f477FF000", 0x7C00},
         {"cvt.rn.f16.f32 %rs0, 0f477FEFFF", 0x7BFF},
         {"cvt.rz.f16.f32 %rs0, 0f7F000000", 0x7BFF},
         {"cvt.rm.f16.f32 %rs0, 0f80000001", 0x8001},
         {"cvt.rn.f16.f32 %rs0, 0f00000000", 0},
         {"cvt.rn.f16.f64 %rs0, 0d3FF0020000000001", 0x3C01},
         {"mov.b16 %rs1, 0x8001; cvt.f32.f16 %r0, %rs1", 0xB3800000}});
}

}  // namespace
}  // namespace heddle::standin::testing
