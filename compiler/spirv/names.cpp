#include "compiler/spirv/names.h"

#include <algorithm>
#include <span>

namespace heddle::compiler::spirv {
namespace {

struct NamedNumber {
  std::uint32_t number;
  const char* name;
};

constexpr NamedNumber opcode_names[] = {
#include <spirv_opcodes.inc>
};
constexpr NamedNumber capability_names[] = {
#include <spirv_capabilities.inc>
};
constexpr NamedNumber opencl_std_names[] = {
#include <spirv_opencl_std.inc>
};

std::string name_among(std::span<const NamedNumber> names, std::uint32_t number, const char* unknown) {
  const auto found = std::ranges::find(names, number, &NamedNumber::number);
  return found != names.end() ? found->name : unknown + std::to_string(number);
}

}  // namespace

std::string name_of(spv::Op opcode) { return name_among(opcode_names, static_cast<std::uint32_t>(opcode), "opcode "); }

std::string name_of(spv::Capability capability) {
  return name_among(capability_names, static_cast<std::uint32_t>(capability), "");
}

std::string opencl_std_name(std::uint32_t instruction) { return name_among(opencl_std_names, instruction, ""); }

}  // namespace heddle::compiler::spirv
