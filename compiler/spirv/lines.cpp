#include "compiler/spirv/lines.h"

#include <algorithm>

#include "compiler/spirv/limits.h"

namespace heddle::compiler::spirv {
namespace {

// From NonSemantic.Shader.DebugInfo.100.
constexpr Word debug_source = 35;
constexpr Word debug_line = 103;
constexpr Word debug_no_line = 104;

// The text of a file may be given as a string too.
constexpr std::size_t longest_file_name = 4096;

// An id that is out of range would be taken for one of a map's own marks.
Id id_or_none(Word word) { return word < most_ids ? Id{word} : Id::none; }

}  // namespace

Lines::Lines(const Definitions& definitions) : definitions_(definitions), descriptions_(definitions.module()) {
  const std::vector<Instruction>& instructions = definitions.outline().instructions;
  if (std::ranges::none_of(instructions, [&](const Instruction& instruction) {
        return instruction.line.number != 0 || is_debug_instruction(instruction, debug_line, 2);
      }))
    return;
  for (const Instruction& instruction : instructions) {
    if (instruction.opcode == Op::OpFunction) break;
    if (instruction.opcode == Op::OpString) strings_[instruction.result] = instruction.text(0);
    if (instruction.opcode == Op::OpConstant && !instruction.operands.empty())
      numbers_[instruction.result] = instruction.operands[0];
    if (is_debug_instruction(instruction, debug_source, 1))
      sources_[instruction.result] = id_or_none(instruction.operands[2]);
  }
  unit_ = descriptions_.createCompileUnit(llvm::dwarf::DW_LANG_OpenCL, file_named(Id::none), "", true, "", 0, "",
                                          llvm::DICompileUnit::LineTablesOnly);
  definitions.module().addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

bool Lines::is_debug_instruction(const Instruction& instruction, Word number, std::size_t operands) const {
  return instruction.opcode == Op::OpExtInst && instruction.operands.size() >= 2 + operands &&
         instruction.operands[1] == number &&
         definitions_.outline().debug_sets.contains(id_or_none(instruction.operands[0]));
}

llvm::DIFile* Lines::file_named(Id string) {
  const std::string_view name = strings_.lookup(string).substr(0, longest_file_name);
  return descriptions_.createFile(name.empty() ? "<source>" : name, ".");
}

void Lines::follow(const Instruction& instruction, llvm::IRBuilder<>& builder) {
  if (!unit_) return;
  if (instruction.opcode == Op::OpLabel || is_debug_instruction(instruction, debug_no_line, 0)) debug_line_ = {};
  if (is_debug_instruction(instruction, debug_line, 2))
    debug_line_ = {sources_.lookup(id_or_none(instruction.operands[2])),
                   numbers_.lookup(id_or_none(instruction.operands[3]))};
  const SourceLine line = instruction.line.number != 0 ? instruction.line : debug_line_;

  llvm::Function& function = *builder.GetInsertBlock()->getParent();
  if (!function.getSubprogram())
    function.setSubprogram(descriptions_.createFunction(
        unit_->getFile(), function.getName(), "", unit_->getFile(), 0,
        descriptions_.createSubroutineType(descriptions_.getOrCreateTypeArray({})), 0, llvm::DINode::FlagZero,
        llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
  llvm::DIScope* scope = descriptions_.createLexicalBlockFile(function.getSubprogram(), file_named(line.file));
  builder.SetCurrentDebugLocation(llvm::DILocation::get(builder.getContext(), line.number, 0, scope));
}

void Lines::finish() {
  if (unit_) descriptions_.finalize();
}

}  // namespace heddle::compiler::spirv
