#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cstring>

#include "icd/core/opencl.h"

namespace heddle::icd {
namespace {

TEST(DispatchTable, HasNoNullSlot) {
  using Slots = std::array<std::uintptr_t, sizeof(cl_icd_dispatch) / sizeof(void*)>;
  EXPECT_THAT(std::bit_cast<Slots>(dispatch_table()), testing::Each(testing::Ne(0U)));
}

// That of OpenCL 3.1, where a loader that knows that version looks for it.
TEST(DispatchTable, HasTheSlotAfterTheLastOfOpenCl30) {
  cl_int (*suggest)(cl_command_queue, cl_kernel, cl_uint, const size_t*, const size_t*, size_t*) = nullptr;
  std::memcpy(static_cast<void*>(&suggest),
              static_cast<const void*>(&dispatch_table().clSetContextDestructorCallback + 1), sizeof suggest);
  EXPECT_EQ(suggest(nullptr, nullptr, 1, nullptr, nullptr, nullptr), CL_INVALID_COMMAND_QUEUE);
}

// The loader refuses a null first handle itself, and reads through any other, so only a direct call can show this.
TEST(DispatchTable, AHandleIsCheckedWithoutReadingThroughIt) {
  EXPECT_EQ(dispatch_table().clFinish(nullptr), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(dispatch_table().clRetainMemObject(reinterpret_cast<cl_mem>(8)), CL_INVALID_MEM_OBJECT);
  cl_platform_id platform = nullptr;
  ASSERT_EQ(dispatch_table().clGetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
  EXPECT_EQ(dispatch_table().clUnloadPlatformCompiler(platform), CL_SUCCESS);
  auto* const inside = reinterpret_cast<cl_platform_id>(reinterpret_cast<char*>(platform) + 8);
  EXPECT_EQ(dispatch_table().clUnloadPlatformCompiler(inside), CL_INVALID_PLATFORM);
}

}  // namespace
}  // namespace heddle::icd
