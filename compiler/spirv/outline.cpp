#include "compiler/spirv/outline.h"

#include <algorithm>
#include <bit>

namespace heddle::compiler::spirv {
namespace {

// HostAccessINTEL, which Debian's headers lack. Its draft had another number.
constexpr Word host_access = 6188;
constexpr Word draft_host_access = 6147;

bool is_for_debuggers(std::string_view set) {
  return set.starts_with("NonSemantic.") || set == "OpenCL.DebugInfo.100" || set == "DebugInfo" || set == "SPIRV.debug";
}

void add_decoration(const Instruction& decoration, Decorations& to) {
  using spv::Decoration;
  if (decoration.word(1) == host_access || decoration.word(1) == draft_host_access) {
    to.host_name = decoration.text(3);
    return;
  }
  switch (decoration.as<Decoration>(1)) {
    case Decoration::Alignment:
      // Clang extends the sign of 128 as if it were a char.
      to.alignment = decoration.word(2) == static_cast<Word>(-128) ? 128 : decoration.word(2);
      return require(std::has_single_bit(to.alignment), "the alignment {} is not a power of two", to.alignment);
    case Decoration::LinkageAttributes:
      to.symbol = decoration.text(2);
      to.linkage = decoration.as<spv::LinkageType>(2 + words_in(to.symbol));
      return require(to.linkage <= spv::LinkageType::LinkOnceODR, "the type of linkage is not known");
    case Decoration::FPRoundingMode:
      to.rounding = decoration.as<spv::FPRoundingMode>(2);
      return require(to.rounding <= spv::FPRoundingMode::RTN, "the rounding mode is not known");
    case Decoration::FPFastMathMode:
      to.may_contract =
          has_bit(decoration.word(2), spv::FPFastMathModeMask::Fast | spv::FPFastMathModeMask::AllowContractFastINTEL);
      break;
    case Decoration::FuncParamAttr:
      to.is_by_value |= decoration.as<spv::FunctionParameterAttribute>(2) == spv::FunctionParameterAttribute::ByVal;
      to.is_restrict |= decoration.as<spv::FunctionParameterAttribute>(2) == spv::FunctionParameterAttribute::NoAlias;
      break;
    case Decoration::BuiltIn: to.built_in = decoration.as<spv::BuiltIn>(2); break;
    case Decoration::SpecId: to.specialisation = decoration.as<SpecialisationId>(2); break;
    case Decoration::Constant: to.is_constant = true; break;
    case Decoration::CPacked: to.is_packed = true; break;
    case Decoration::Restrict: to.is_restrict = true; break;
    case Decoration::Volatile: to.is_volatile = true; break;
    case Decoration::SaturatedConversion: to.saturates = true; break;
    default: break;
  }
}

void apply_group(const Instruction& application, Outline& outline) {
  const Decorations group = outline.decorations_of(application.id(0));
  require(!group.linkage, "a group cannot have a linkage");
  for (std::size_t i = 1; i < application.operands.size(); ++i) {
    Decorations& to = outline.decorations[application.id(i)];
    if (group.built_in) to.built_in = group.built_in;
    if (group.rounding) to.rounding = group.rounding;
    if (group.specialisation) to.specialisation = group.specialisation;
    to.alignment = std::max(to.alignment, group.alignment);
    for (const auto flag :
         {&Decorations::is_by_value, &Decorations::is_constant, &Decorations::is_packed, &Decorations::is_restrict,
          &Decorations::is_volatile, &Decorations::may_contract, &Decorations::saturates})
      to.*flag |= group.*flag;
  }
}

// For an instruction outside any function.
void add_to_outline(const Instruction& instruction, Outline& outline) {
  switch (instruction.opcode) {
    case Op::OpCapability:
    case Op::OpExtension:
    case Op::OpMemoryModel: return outline.requirements.push_back(&instruction);
    case Op::OpExtInstImport:
      (is_for_debuggers(instruction.text(0)) ? outline.debug_sets : outline.opencl_std_sets).insert(instruction.result);
      if (!is_for_debuggers(instruction.text(0))) outline.requirements.push_back(&instruction);
      break;
    case Op::OpEntryPoint: return outline.entry_points.push_back(&instruction);
    case Op::OpExecutionMode:
    case Op::OpExecutionModeId:
      instruction.word(1);
      return outline.execution_modes[instruction.id(0)].push_back(&instruction);
    case Op::OpString: return outline.strings.push_back(instruction.text(0));
    case Op::OpName: outline.decorations[instruction.id(0)].name = instruction.text(1); break;
    case Op::OpDecorate: return add_decoration(instruction, outline.decorations[instruction.id(0)]);
    case Op::OpGroupDecorate: return apply_group(instruction, outline);
    default:
      if (!outline.is_hint(instruction)) outline.declarations.push_back(&instruction);
  }
}

// `rest` starts with its OpFunction.
FunctionText function_at(std::span<const Instruction> rest) {
  const auto first = rest.begin() + 1;
  const auto end = std::ranges::find(first, rest.end(), Op::OpFunctionEnd, &Instruction::opcode);
  require(end != rest.end(), "the function has no end");
  const auto body = std::ranges::find(first, end, Op::OpLabel, &Instruction::opcode);
  return {rest.data(), {first, body}, {body, end}};
}

}  // namespace

Outline::Outline(std::string_view bytes) : words(module_words(bytes)), instructions(split_instructions(words)) {
  for (std::size_t i = 0; i < instructions.size(); ++i) {
    within(instructions[i], [&] {
      if (instructions[i].opcode != Op::OpFunction) return add_to_outline(instructions[i], *this);
      const FunctionText& function = functions.emplace_back(function_at(std::span(instructions).subspan(i)));
      i += function.parameters.size() + function.body.size() + 1;
    });
  }
  if (std::ranges::count(instructions, Op::OpMemoryModel, &Instruction::opcode) == 0)
    throw Error("the module has no OpMemoryModel");
}

const Decorations& Outline::decorations_of(Id id) const {
  static constexpr Decorations none;
  const auto found = decorations.find(id);
  return found != decorations.end() ? found->second : none;
}

bool Outline::is_hint(const Instruction& instruction) const {
  switch (instruction.opcode) {
    case Op::OpExtInst: return debug_sets.contains(instruction.id(0));
    case Op::OpAliasDomainDeclINTEL:
    case Op::OpAliasScopeDeclINTEL:
    case Op::OpAliasScopeListDeclINTEL:
    case Op::OpAssumeTrueKHR:
    case Op::OpDecorateId:
    case Op::OpDecorateString:
    case Op::OpDecorationGroup:
    case Op::OpGroupMemberDecorate:
    case Op::OpLifetimeStop:
    case Op::OpLoopControlINTEL:
    case Op::OpMemberDecorate:
    case Op::OpMemberDecorateString:
    case Op::OpMemberName:
    case Op::OpModuleProcessed:
    case Op::OpSelectionMerge:
    case Op::OpSource:
    case Op::OpSourceContinued:
    case Op::OpSourceExtension: return true;
    default: return false;
  }
}

SpecialisationSizes specialisation_sizes(const Outline& outline) {
  SpecialisationSizes sizes;
  llvm::DenseMap<Id, std::size_t> type_bytes;
  for (const Instruction* declaration : outline.declarations) {
    if (declaration->opcode == Op::OpTypeBool) {
      type_bytes[declaration->result] = 1;
    } else if (declaration->opcode == Op::OpTypeInt || declaration->opcode == Op::OpTypeFloat) {
      type_bytes[declaration->result] = within(*declaration, [&] { return (declaration->word(0) + 7) / 8; });
    } else if (const auto& id = outline.decorations_of(declaration->result).specialisation) {
      sizes.emplace(*id, type_bytes.lookup(declaration->type));
    }
  }
  return sizes;
}

}  // namespace heddle::compiler::spirv
