#include "compiler/spirv/kernels.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include "compiler/ir/address_space.h"
#include "compiler/spirv/builtin_calls.h"
#include "compiler/spirv/functions.h"
#include "compiler/spirv/symbols.h"

namespace heddle::compiler::spirv {
namespace {

constexpr std::size_t longest_argument_name = 1024;

std::string_view short_name(const Definitions& definitions, Id id) {
  return definitions.outline().decorations_of(id).name.substr(0, longest_argument_name);
}

// Integers have no sign in SPIR-V, and are given as signed.
std::string plain_type_name(const Type* type, const Definitions& definitions) {
  switch (type ? type->kind : Op::OpTypeVoid) {
    case Op::OpTypeBool: return "bool";
    case Op::OpTypeInt:
    case Op::OpTypeFloat:
    case Op::OpTypeVector: return opencl_name(type->ir, true);
    case Op::OpTypeImage: return type->image.name() + "_t";
    case Op::OpTypeSampler: return "sampler_t";
    case Op::OpTypeStruct: {
      const llvm::StringRef name = short_name(definitions, type->id);
      return name.empty() ? "struct" : "struct " + name.drop_front(name.find('.') + 1).str();
    }
    default: return "void";
  }
}

struct ArgumentText {
  std::string name;
  std::string type;
  std::string base_type;
  std::string qualifiers;
  std::string access = "none";
};

ArgumentText argument_text(const Instruction& parameter, const Definitions& definitions) {
  const Type& type = definitions.type(parameter.type);
  const Decorations& decorations = definitions.outline().decorations_of(parameter.result);
  ArgumentText text{.name = std::string(short_name(definitions, parameter.result))};
  require(type.kind != Op::OpTypeEvent && type.kind != Op::OpTypeSampledImage &&
              !(type.kind == Op::OpTypeVector && type.element->kind == Op::OpTypeBool),
          "a kernel cannot take an argument of that type");
  if (type.kind != Op::OpTypePointer) {
    text.type = plain_type_name(&type, definitions);
  } else if (decorations.is_by_value) {
    text.type = type.element->kind == Op::OpTypeImage || type.element->kind == Op::OpTypeSampler
                    ? "struct"
                    : plain_type_name(type.element, definitions);
  } else {
    const unsigned space = type.ir->getPointerAddressSpace();
    require(space != private_space && space != generic_space,
            "a kernel's pointer is to global, constant or local memory");
    text.type = plain_type_name(type.element, definitions) + "*";
    text.qualifiers = fmt::format("{} {} {}", space == constant_space ? "const" : "",
                                  decorations.is_restrict ? "restrict" : "", decorations.is_volatile ? "volatile" : "");
  }
  text.base_type = type.kind != Op::OpTypeVector
                       ? text.type
                       : fmt::format("{} __attribute__((ext_vector_type({})))", opencl_name(type.element->ir, true),
                                     components_in(type.ir));
  if (type.kind == Op::OpTypeImage)
    text.access = std::array{"read_only", "write_only", "read_write"}.at(static_cast<Word>(type.image.access));
  return text;
}

// The words of a kernel's source, as Khronos's translator keeps them: "kernel_arg_type.NAME.uint*,my_type,".
using SourceLists = llvm::StringMap<llvm::StringRef>;

SourceLists source_lists(const Outline& outline) {
  SourceLists lists;
  for (const llvm::StringRef string : outline.strings)
    if (string.starts_with("kernel_arg_type")) lists.insert(string.rsplit('.'));
  return lists;
}

void take_source_list(llvm::StringRef list, std::string ArgumentText::* field, std::vector<ArgumentText>& arguments) {
  if (list.count(',') != arguments.size()) return;
  for (ArgumentText& argument : arguments) std::tie(argument.*field, list) = list.split(',');
}

void describe_arguments(llvm::Function& kernel, const FunctionText& text, const SourceLists& lists,
                        Definitions& definitions) {
  std::vector<ArgumentText> arguments;
  for (const Instruction* parameter : parameters_of(text, definitions.outline())) {
    definitions.spend(longest_argument_name / 64);
    definitions.spend_on_value(definitions.type(parameter->type));
    arguments.push_back(within(*parameter, [&] { return argument_text(*parameter, definitions); }));
  }
  const std::string name = kernel.getName().str();
  take_source_list(lists.lookup("kernel_arg_type." + name), &ArgumentText::type, arguments);
  take_source_list(lists.lookup("kernel_arg_type_qual." + name), &ArgumentText::qualifiers, arguments);
  for (const auto& [kind, field] : {std::pair{"kernel_arg_name", &ArgumentText::name},
                                    {"kernel_arg_type", &ArgumentText::type},
                                    {"kernel_arg_base_type", &ArgumentText::base_type},
                                    {"kernel_arg_type_qual", &ArgumentText::qualifiers},
                                    {"kernel_arg_access_qual", &ArgumentText::access}}) {
    llvm::SmallVector<llvm::Metadata*> words;
    for (const ArgumentText& argument : arguments)
      words.push_back(llvm::MDString::get(kernel.getContext(), argument.*field));
    kernel.setMetadata(kind, llvm::MDNode::get(kernel.getContext(), words));
  }
}

void set_sizes(llvm::Function& kernel, const char* kind, std::size_t count, const Instruction& mode,
               const Definitions& definitions) {
  llvm::SmallVector<llvm::Metadata*> sizes;
  for (std::size_t i = 2; i < 2 + count; ++i) {
    const std::uint64_t size = mode.opcode == Op::OpExecutionModeId ? definitions.number(mode.id(i)) : mode.word(i);
    require(size != 0 && llvm::isUInt<31>(size), "{} cannot be a size", size);
    sizes.push_back(
        llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(kernel.getContext()), size)));
  }
  kernel.setMetadata(kind, llvm::MDNode::get(kernel.getContext(), sizes));
}

void set_type_hint(llvm::Function& kernel, Word hint) {
  llvm::IRBuilder<> builder(kernel.getContext());
  const std::array<llvm::Type*, 7> scalars{builder.getInt8Ty(),  builder.getInt16Ty(), builder.getInt32Ty(),
                                           builder.getInt64Ty(), builder.getHalfTy(),  builder.getFloatTy(),
                                           builder.getDoubleTy()};
  const Word scalar = hint & 0xffff;
  const Word components = std::max<Word>(hint >> 16, 1);
  require(scalar < scalars.size() && components <= 16, "there is no such type");
  llvm::Constant* example = llvm::Constant::getNullValue(vector_of(scalars.at(scalar), components));
  kernel.setMetadata("vec_type_hint",
                     llvm::MDNode::get(kernel.getContext(), {llvm::ConstantAsMetadata::get(example),
                                                             llvm::ConstantAsMetadata::get(builder.getInt32(1))}));
}

// The other modes are hints, or need a capability that has been refused.
void apply_mode(llvm::Function& kernel, const Instruction& mode, const Definitions& definitions) {
  using Mode = spv::ExecutionMode;
  switch (mode.as<Mode>(1)) {
    case Mode::LocalSize:
    case Mode::LocalSizeId: return set_sizes(kernel, "reqd_work_group_size", 3, mode, definitions);
    case Mode::LocalSizeHint:
    case Mode::LocalSizeHintId: return set_sizes(kernel, "work_group_size_hint", 3, mode, definitions);
    case Mode::SubgroupSize: return set_sizes(kernel, "intel_reqd_sub_group_size", 1, mode, definitions);
    case Mode::VecTypeHint: return set_type_hint(kernel, mode.word(2));
    case Mode::Initializer:
    case Mode::Finalizer: refuse("constructors and destructors of a program are not supported");
    default: break;
  }
}

// As in Clang, a kernel is a stub that calls its body, which other functions may call too.
llvm::Function& make_stub(llvm::Function& body, std::string_view name) {
  check_symbol(name);
  llvm::Module& module = *body.getParent();
  auto linkage = llvm::GlobalValue::ExternalLinkage;
  if (llvm::GlobalValue* namesake = module.getNamedValue(name)) {
    const auto* function = llvm::dyn_cast<llvm::Function>(namesake);
    require(function && !function->isDeclaration() && function->getCallingConv() != llvm::CallingConv::SPIR_KERNEL,
            "the name '{}' is used twice", name);
    if (function->hasWeakODRLinkage()) linkage = llvm::GlobalValue::WeakODRLinkage;
    namesake->setName(fmt::format("__clang_ocl_kern_imp_{}", name));
  }
  if (body.hasLocalLinkage()) body.setName(fmt::format("__clang_ocl_kern_imp_{}", name));
  llvm::Function& kernel = *llvm::Function::Create(body.getFunctionType(), linkage, name, module);
  kernel.setAttributes(body.getAttributes());
  kernel.setCallingConv(llvm::CallingConv::SPIR_KERNEL);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", &kernel));
  call_function(builder, body, llvm::to_vector_of<llvm::Value*>(llvm::make_pointer_range(kernel.args())));
  builder.CreateRetVoid();
  return kernel;
}

}  // namespace

void make_kernels(Definitions& definitions, bool needs_uniform_groups) {
  const Outline& outline = definitions.outline();
  const SourceLists lists = source_lists(outline);
  llvm::DenseMap<Id, const FunctionText*> texts;
  for (const FunctionText& text : outline.functions) texts[text.head->result] = &text;
  for (const Instruction* entry : outline.entry_points) {
    within(*entry, [&] {
      require(entry->as<spv::ExecutionModel>(0) == spv::ExecutionModel::Kernel, "it is not a kernel");
      const Id id = entry->id(1);
      auto& body = *llvm::cast<llvm::Function>(definitions.function(id).ir);
      require(!body.isDeclaration() && body.getReturnType()->isVoidTy(), "a kernel has a body, and no result");
      llvm::Function& kernel = make_stub(body, entry->text(2));
      kernel.addFnAttr("uniform-work-group-size", llvm::toStringRef(needs_uniform_groups));
      definitions.spend(texts[id]->parameters.size());
      describe_arguments(kernel, *texts[id], lists, definitions);
      for (const Instruction* mode : outline.execution_modes.lookup(id)) {
        definitions.spend(1);
        within(*mode, [&] { apply_mode(kernel, *mode, definitions); });
      }
    });
  }
}

}  // namespace heddle::compiler::spirv
