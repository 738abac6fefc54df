#include "compiler/testing/ir_fixture.h"

#include <fmt/format.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/ir/passes.h"
#include "compiler/jit/host.h"
#include "compiler/vectorise/widen.h"

namespace heddle::compiler {
namespace {

CpuTarget x86_processor(llvm::StringRef name) {
  initialise_native_target();
  const llvm::Triple triple("x86_64-linux-gnu");
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target) throw Error(error);
  return CpuTarget(std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(triple, name, "", {}, {})));
}

}  // namespace

const CpuTarget& with_avx512_fp16() {
  static const CpuTarget target = x86_processor("sapphirerapids");
  return target;
}

const CpuTarget& with_avx512() {
  static const CpuTarget target = x86_processor("skylake-avx512");
  return target;
}

const CpuTarget& with_avx2() {
  static const CpuTarget target = x86_processor("skylake");
  return target;
}

const CpuTarget& with_sse() {
  static const CpuTarget target = x86_processor("nehalem");
  return target;
}

std::string text_of(const llvm::Function& function) {
  verify(function);
  std::string text;
  llvm::raw_string_ostream(text) << function;
  return text;
}

unsigned count_of(std::string_view pattern, std::string_view text) {
  const llvm::Regex regex(pattern, llvm::Regex::Newline);
  if (std::string error; !regex.isValid(error)) throw Error(error);
  unsigned count = 0;
  for (llvm::SmallVector<llvm::StringRef> found; regex.match(text, &found); ++count)
    text.remove_prefix(static_cast<std::size_t>(found.front().end() - text.data()));
  return count;
}

llvm::Function& IrFixture::parse(std::string_view module) {
  llvm::SMDiagnostic error;
  module_ = llvm::parseAssemblyString(module, error, context_.llvm());
  if (!module_) throw Error(fmt::format("{}: {}", error.getMessage().str(), error.getLineContents().str()));
  module_->setTargetTriple(with_sse().machine()->getTargetTriple());
  module_->setDataLayout(with_sse().machine()->createDataLayout());
  verify_after("parsing", *module_);
  return *module_->getFunction("f");
}

llvm::Function& IrFixture::item(std::string_view body) {
  return parse(fmt::format(R"(
    declare i64 @__heddle_lane(i64) memory(none) nounwind willreturn speculatable
    declare i32 @opaque(i32)
    define void @f(ptr addrspace(1) %in, ptr addrspace(1) %out, i64 %n, i64 %first, i64 %row, i32 %active) {{
    entry:
      %id = call range(i64 0, 2147483648) i64 @__heddle_lane(i64 %first)
      {}
    }})",
                           body));
}

std::string IrFixture::pack_of(std::string_view body, const CpuTarget& target, unsigned lanes, bool is_tail) {
  return pack_of(item(body), target, lanes, is_tail);
}

std::string IrFixture::pack_of(llvm::Function& item, const CpuTarget& target, unsigned lanes, bool is_tail) {
  canonicalise(item);
  llvm::Function& pack =
      widen(item, Divergence(item), target.simd(), lanes, is_tail ? item.getArg(active_parameter) : nullptr);
  verify(pack);
  run_passes(pack, "sroa,instsimplify,adce,simplifycfg");
  return text_of(pack);
}

llvm::Value* IrFixture::value(llvm::StringRef name) const {
  llvm::Value* found = module_->getFunction("f")->getValueSymbolTable()->lookup(name);
  if (!found) throw Error("the function has no %" + name.str());
  return found;
}

}  // namespace heddle::compiler
