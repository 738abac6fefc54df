// Our declarations of the driver's API, against the toolkit's.
#include "cuda/api.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <gtest/gtest.h>

#include <type_traits>

namespace {

namespace ours = heddle::cuda;

template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  using OurTarget = std::remove_pointer_t<Ours>;
  using TheirTarget = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_same_v<Ours, Theirs>)
    return true;
  else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return std::is_const_v<OurTarget> == std::is_const_v<TheirTarget> && is_passed_alike<OurTarget, TheirTarget>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_same_v<Ours, std::underlying_type_t<Theirs>>;
  else
    return std::is_class_v<Ours> && std::is_class_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
}

template <class... Ours, class... Theirs>
bool are_alike(ours::CUresult (* /*ours*/)(Ours...), CUresult (* /*theirs*/)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs>() && ...);
}

TEST(Api, HasTheToolkitsConstants) {
  EXPECT_EQ(ours::pin_for_all_contexts, CU_MEMHOSTREGISTER_PORTABLE);
#define HEDDLE_COMPARE(name, value) EXPECT_EQ(ours::name, ::name) << #name;
  HEDDLE_CUDA_CONSTANTS(HEDDLE_COMPARE)
#undef HEDDLE_COMPARE
}

}  // namespace

namespace heddle::cuda {

TEST(Api, HasTheToolkitsSignatures) {
#define HEDDLE_COMPARE(member, function, version, ...) \
  EXPECT_TRUE(are_alike(static_cast<CUresult (*)(__VA_ARGS__)>(nullptr), PFN_##function##_v##version{})) << #function;
  HEDDLE_CUDA_FUNCTIONS(HEDDLE_COMPARE)
  EXPECT_TRUE(are_alike(GetProcAddress{}, PFN_cuGetProcAddress_v12000{}));
}

TEST(Api, HasTheToolkitsLayouts) {
  EXPECT_EQ(offsetof(BoxCopy, from.memory_type), offsetof(CUDA_MEMCPY3D, srcMemoryType));
  EXPECT_EQ(offsetof(BoxCopy, from.host), offsetof(CUDA_MEMCPY3D, srcHost));
  EXPECT_EQ(offsetof(BoxCopy, from.device), offsetof(CUDA_MEMCPY3D, srcDevice));
  EXPECT_EQ(offsetof(BoxCopy, to.row_pitch), offsetof(CUDA_MEMCPY3D, dstPitch));
  EXPECT_EQ(offsetof(BoxCopy, to.rows_in_slice), offsetof(CUDA_MEMCPY3D, dstHeight));
  EXPECT_EQ(offsetof(BoxCopy, size), offsetof(CUDA_MEMCPY3D, WidthInBytes));
  EXPECT_EQ(offsetof(KernelNode, block), offsetof(CUDA_KERNEL_NODE_PARAMS_v2, blockDimX));
  EXPECT_EQ(offsetof(KernelNode, shared_bytes), offsetof(CUDA_KERNEL_NODE_PARAMS_v2, sharedMemBytes));
  EXPECT_EQ(offsetof(KernelNode, parameters), offsetof(CUDA_KERNEL_NODE_PARAMS_v2, kernelParams));
}

}  // namespace heddle::cuda
