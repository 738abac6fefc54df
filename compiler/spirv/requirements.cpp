#include "compiler/spirv/requirements.h"

#include <llvm/ADT/STLExtras.h>

#include <array>

#include "compiler/spirv/names.h"

namespace heddle::compiler::spirv {
namespace {

// DPC++ declares these for hints, or for a few instructions. Any instruction of theirs that is not known is refused.
constexpr std::array tolerated_extensions = {"SPV_EXT_optnone",
                                             "SPV_EXT_relaxed_printf_string_address_space",
                                             "SPV_GOOGLE_decorate_string",
                                             "SPV_GOOGLE_hlsl_functionality1",
                                             "SPV_INTEL_arbitrary_precision_integers",
                                             "SPV_INTEL_cache_controls",
                                             "SPV_INTEL_fpga_buffer_location",
                                             "SPV_INTEL_fpga_loop_controls",
                                             "SPV_INTEL_global_variable_decorations",
                                             "SPV_INTEL_global_variable_host_access",
                                             "SPV_INTEL_kernel_attributes",
                                             "SPV_INTEL_optnone",
                                             "SPV_INTEL_runtime_aligned",
                                             "SPV_INTEL_unstructured_loop_controls",
                                             "SPV_INTEL_usm_storage_classes",
                                             "SPV_INTEL_vector_compute"};

// Debian's headers lack these three.
constexpr spv::Capability global_variable_decorations{6146};
constexpr spv::Capability global_variable_host_access{6187};
constexpr spv::Capability cache_controls{6441};

constexpr std::array tolerated_capabilities = {spv::Capability::ArbitraryPrecisionIntegersINTEL,
                                               spv::Capability::FPGABufferLocationINTEL,
                                               spv::Capability::FPGAKernelAttributesINTEL,
                                               spv::Capability::FPGALoopControlsINTEL,
                                               spv::Capability::KernelAttributesINTEL,
                                               spv::Capability::OptNoneINTEL,
                                               spv::Capability::RuntimeAlignedAttributeINTEL,
                                               spv::Capability::USMStorageClassesINTEL,
                                               spv::Capability::UnstructuredLoopControlsINTEL,
                                               spv::Capability::VectorAnyINTEL,
                                               global_variable_decorations,
                                               global_variable_host_access,
                                               cache_controls};

void check_capability(spv::Capability capability) {
  if (!llvm::is_contained(spirv_capabilities, capability) && !llvm::is_contained(tolerated_capabilities, capability))
    refuse("the capability {} is not supported", name_of(capability));
}

void check_requirement(const Instruction& requirement) {
  switch (requirement.opcode) {
    case Op::OpCapability: return check_capability(requirement.as<spv::Capability>(0));
    case Op::OpExtension:
      return require(llvm::is_contained(spirv_extensions, requirement.text(0)) ||
                         llvm::is_contained(tolerated_extensions, requirement.text(0)),
                     "the extension '{}' is not supported", requirement.text(0));
    case Op::OpExtInstImport:
      return require(llvm::is_contained(spirv_instruction_sets, requirement.text(0)),
                     "the instruction set '{}' is not supported", requirement.text(0));
    default:
      return require(requirement.as<spv::AddressingModel>(0) == spv::AddressingModel::Physical64 &&
                         requirement.as<spv::MemoryModel>(1) == spv::MemoryModel::OpenCL,
                     "only Physical64 addresses and OpenCL's memory model are supported");
  }
}

}  // namespace

void check_requirements(const Outline& outline) {
  for (const Instruction* requirement : outline.requirements)
    within(*requirement, [&] { check_requirement(*requirement); });
}

}  // namespace heddle::compiler::spirv
