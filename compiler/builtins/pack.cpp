// The build tool that makes the embedded archive from the compiled library and libclc:
//   pack OUTPUT LIBCLC.bc COMMON.bc CPU.bc GPU.bc
// A symbol comes from the target's own module if that defines it, else from the common one, else from libclc.
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <string>
#include <vector>

#include "compiler/builtins/archive_format.h"
#include "compiler/builtins/opaque_types.h"
#include "compiler/ir/address_space.h"
#include "compiler/ir/mangled_name.h"
#include "compiler/ir/rewrite_types.h"

namespace heddle::compiler {
namespace {

using namespace llvm;

const ExitOnError check("pack: ");

MangledName parse(StringRef name) { return parse_mangled(name).value_or(MangledName{name, ""}); }

std::unique_ptr<Module> read(const char* path, LLVMContext& context) {
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIRFile(path, problem, context);
  if (!module) check(createStringError(Twine(path) + ": " + problem.getMessage()));
  return module;
}

// Pieces refer to each other's helpers and tables by name.
void publish_internals(Module& module, StringRef origin) {
  for (GlobalValue& value : module.global_values()) {
    if (value.hasLocalLinkage()) value.setName("__heddle_" + origin + "." + value.getName());
    value.setLinkage(GlobalValue::ExternalLinkage);
  }
}

// Leaves nothing that would stop inlining or name another target.
void make_portable(Module& module) {
  for (Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.setCallingConv(CallingConv::SPIR_FUNC);
    for (const Attribute attribute : function.getAttributes().getFnAttrs()) {
      if (attribute.isStringAttribute()) function.removeFnAttr(attribute.getKindAsString());
    }
    for (Instruction& instruction : instructions(function)) {
      instruction.setMetadata(LLVMContext::MD_tbaa, nullptr);
      auto* call = dyn_cast<CallInst>(&instruction);
      if (call && !call->getCalledFunction()->isIntrinsic()) call->setCallingConv(CallingConv::SPIR_FUNC);
    }
  }
}

// libclc is built for NVPTX, whose constant space has the number of SPIR's generic space. Only functions of numbers
// and private pointers are taken from it, so that no mangled name means something else here.
void adapt_libclc(Module& libclc) {
  constexpr unsigned nvptx_constant_space = 4;
  for (Function& function : libclc) {
    const MangledName name = parse(function.getName());
    if (function.hasLocalLinkage()) continue;
    if (name.parameters.contains("AS") || name.parameters.contains("Dh") || name.function.contains("half") ||
        name.function.contains("atom")) {
      function.deleteBody();
    }
  }
  rewrite_types(libclc, [](Type* type) -> Type* {
    const bool is_constant = type->isPointerTy() && type->getPointerAddressSpace() == nvptx_constant_space;
    return is_constant ? PointerType::get(type->getContext(), constant_space) : type;
  });
}

// The library reaches a function of libclc that it wraps as libclc_<name>.
void copy_wrapped_functions(Module& libclc, const Module& library) {
  for (const Function& wanted : library) {
    MangledName name = parse(wanted.getName());
    if (!name.function.consume_front("libclc_") || libclc.getFunction(wanted.getName())) continue;
    Function* original =
        libclc.getFunction(("_Z" + Twine(name.function.size()) + name.function + name.parameters).str());
    if (!original) check(createStringError("libclc has nothing for " + wanted.getName()));
    ValueToValueMapTy values;
    CloneFunction(original, values)->setName(wanted.getName());
  }
}

// Copies definitions into a module of their own, with declarations of what they use.
class Piece final : ValueMaterializer {
 public:
  explicit Piece(ArrayRef<const GlobalObject*> members) : module_("", members[0]->getContext()) {
    module_.setTargetTriple(Triple("spir64"));
    for (const GlobalObject* member : members) define(*member);
    if (NamedMDNode* units = module_.getNamedMetadata("llvm.dbg.cu")) units->eraseFromParent();
    if (verifyModule(module_, &errs())) check(createStringError("invalid IR beside " + members[0]->getName()));
  }

  std::string bitcode() const {
    std::string bytes;
    raw_string_ostream stream(bytes);
    WriteBitcodeToFile(module_, stream);
    return bytes;
  }

 private:
  Value* materialize(Value* value) override {
    if (auto* function = dyn_cast<Function>(value)) {
      Function* copy = Function::Create(function->getFunctionType(), GlobalValue::ExternalLinkage,
                                        function->getAddressSpace(), function->getName(), &module_);
      copy->copyAttributesFrom(function);
      return copy;
    }
    if (auto* variable = dyn_cast<GlobalVariable>(value)) {
      auto* copy = new GlobalVariable(module_, variable->getValueType(), variable->isConstant(),
                                      GlobalValue::ExternalLinkage, nullptr, variable->getName(), nullptr,
                                      GlobalValue::NotThreadLocal, variable->getAddressSpace());
      copy->copyAttributesFrom(variable);
      return copy;
    }
    return nullptr;
  }

  Constant* map(const Constant* constant) { return MapValue(constant, values_, RF_None, nullptr, this); }

  void define(const GlobalObject& original) {
    if (const auto* variable = dyn_cast<GlobalVariable>(&original)) {
      cast<GlobalVariable>(map(variable))->setInitializer(map(variable->getInitializer()));
      return;
    }
    const auto& function = cast<Function>(original);
    auto* copy = cast<Function>(map(&function));
    for (auto [from, to] : zip(function.args(), copy->args())) values_[&from] = &to;
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(copy, &function, values_, CloneFunctionChangeType::DifferentModule, returns, "", nullptr, nullptr,
                      this);
  }

  Module module_;
  ValueToValueMapTy values_;
};

struct Definitions {
  const GlobalObject* cpu = nullptr;
  const GlobalObject* gpu = nullptr;
};

using SymbolTable = std::map<std::string, Definitions>;

void add_definitions(SymbolTable& table, const Module& module, bool serves_cpu, bool serves_gpu) {
  for (const GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration()) continue;
    Definitions& definitions = table[object.getName().str()];
    if (serves_cpu) definitions.cpu = &object;
    if (serves_gpu) definitions.gpu = &object;
  }
}

// Overloads share a piece, unless they come from different modules or serve different targets.
std::vector<std::vector<const GlobalObject*>> group_into_pieces(const SymbolTable& table) {
  std::map<std::string, std::vector<const GlobalObject*>> groups;
  for (const auto& [name, definitions] : table) {
    const auto add = [&](const GlobalObject* object, StringRef group) {
      if (object) groups[object->getParent()->getModuleIdentifier() + ":" + group.str()].push_back(object);
    };
    if (definitions.cpu == definitions.gpu) {
      add(definitions.cpu, parse(name).function);
    } else {
      add(definitions.cpu, parse(name).function.str() + " on the CPU");
      add(definitions.gpu, parse(name).function.str() + " on a GPU");
    }
  }
  const auto members = make_second_range(groups);
  return {members.begin(), members.end()};
}

void write_archive(const SymbolTable& table, raw_ostream& out) {
  const auto count = static_cast<archive::SymbolCount>(table.size());
  const std::size_t index_bytes = sizeof count + count * sizeof(archive::Symbol);
  std::string data;
  const auto append = [&](const std::string& bytes) {
    const archive::Bytes place{static_cast<std::uint32_t>(index_bytes + data.size()),
                               static_cast<std::uint32_t>(bytes.size())};
    data += bytes;
    return place;
  };

  DenseMap<const GlobalObject*, archive::Bytes> piece_of;
  for (const auto& members : group_into_pieces(table)) {
    const archive::Bytes piece = append(Piece(members).bitcode());
    for (const GlobalObject* member : members) piece_of[member] = piece;
  }
  out.write(reinterpret_cast<const char*>(&count), sizeof count);
  for (const auto& [name, definitions] : table) {
    const archive::Symbol symbol{append(name), piece_of.lookup(definitions.cpu), piece_of.lookup(definitions.gpu)};
    out.write(reinterpret_cast<const char*>(&symbol), sizeof symbol);
  }
  out << data;
}

void pack(const char* output, const char* libclc_path, const char* common_path, const char* cpu_path,
          const char* gpu_path) {
  LLVMContext context;
  context.setDiscardValueNames(true);
  const std::unique_ptr<Module> libclc = read(libclc_path, context);
  const std::unique_ptr<Module> common = read(common_path, context);
  const std::unique_ptr<Module> cpu = read(cpu_path, context);
  const std::unique_ptr<Module> gpu = read(gpu_path, context);

  adapt_libclc(*libclc);
  lower_opaque_types(*common);
  copy_wrapped_functions(*libclc, *common);
  SymbolTable table;
  for (auto [module, origin] :
       {std::pair{libclc.get(), "libclc"}, {common.get(), "common"}, {cpu.get(), "cpu"}, {gpu.get(), "gpu"}}) {
    publish_internals(*module, origin);
    make_portable(*module);
    add_definitions(table, *module, module != gpu.get(), module != cpu.get());
  }
  check(writeToOutput(output, [&](raw_ostream& out) {
    write_archive(table, out);
    return Error::success();
  }));
}

}  // namespace
}  // namespace heddle::compiler

int main(int count, char** arguments) {
  if (count != 6) {
    llvm::errs() << "usage: pack OUTPUT LIBCLC.bc COMMON.bc CPU.bc GPU.bc\n";
    return 2;
  }
  heddle::compiler::pack(arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}
