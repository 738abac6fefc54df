// The SPIR-V that programs may use. The reader takes all of this, and the device reports it.
#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/spirv.hpp11>

#include <array>

namespace heddle::compiler {

// Every version from 1.0 to this one. DPC++ goes up to it.
inline constexpr unsigned last_spirv_minor_version = 5;

inline constexpr std::array spirv_instruction_sets = {"OpenCL.std"};

inline constexpr std::array spirv_extensions = {
    "SPV_EXT_shader_atomic_float16_add",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_fp_fast_math_mode",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_subgroup_rotate",
    "SPV_KHR_uniform_group_instructions",
};

inline constexpr std::array spirv_capabilities = {
    spv::Capability::Addresses,
    spv::Capability::AtomicFloat16AddEXT,
    spv::Capability::AtomicFloat16MinMaxEXT,
    spv::Capability::AtomicFloat32AddEXT,
    spv::Capability::AtomicFloat32MinMaxEXT,
    spv::Capability::AtomicFloat64AddEXT,
    spv::Capability::AtomicFloat64MinMaxEXT,
    spv::Capability::BitInstructions,
    spv::Capability::DotProduct,
    spv::Capability::DotProductInput4x8Bit,
    spv::Capability::DotProductInput4x8BitPacked,
    spv::Capability::DotProductInputAll,
    spv::Capability::ExpectAssumeKHR,
    spv::Capability::FPFastMathModeINTEL,
    spv::Capability::Float16,
    spv::Capability::Float16Buffer,
    spv::Capability::Float64,
    spv::Capability::GenericPointer,
    spv::Capability::GroupNonUniform,
    spv::Capability::GroupNonUniformArithmetic,
    spv::Capability::GroupNonUniformBallot,
    spv::Capability::GroupNonUniformClustered,
    spv::Capability::GroupNonUniformRotateKHR,
    spv::Capability::GroupNonUniformShuffle,
    spv::Capability::GroupNonUniformShuffleRelative,
    spv::Capability::GroupNonUniformVote,
    spv::Capability::GroupUniformArithmeticKHR,
    spv::Capability::Groups,
    spv::Capability::Image1D,
    spv::Capability::ImageBasic,
    spv::Capability::ImageBuffer,
    spv::Capability::ImageReadWrite,
    spv::Capability::Int16,
    spv::Capability::Int64,
    spv::Capability::Int64Atomics,
    spv::Capability::Int8,
    spv::Capability::Kernel,
    spv::Capability::Linkage,
    spv::Capability::LiteralSampler,
    spv::Capability::MemoryAccessAliasingINTEL,
    spv::Capability::Sampled1D,
    spv::Capability::SampledBuffer,
    spv::Capability::SubgroupBufferBlockIOINTEL,
    spv::Capability::SubgroupDispatch,
    spv::Capability::SubgroupShuffleINTEL,
    spv::Capability::Vector16,
};

}  // namespace heddle::compiler
