#include "compiler/builtins/link.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include "compiler/builtins/archive.h"
#include "compiler/builtins/gpu_accuracy.h"
#include "compiler/builtins/opaque_types.h"
#include "compiler/compiler.h"

namespace heddle::compiler {
namespace {

// A program may define an overload that the library has too. The library's own calls must not reach it.
void set_aside_namesakes(llvm::Module& module, Target target) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && piece_defining(function.getName(), target)) {
      function.setName(function.getName() + ".program");
    }
  }
}

llvm::SmallSetVector<llvm::StringRef, 16> missing_pieces(const llvm::Module& module, Target target) {
  llvm::SmallSetVector<llvm::StringRef, 16> pieces;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration()) continue;
    if (const auto piece = piece_defining(value.getName(), target)) pieces.insert(*piece);
  }
  return pieces;
}

void link_piece(llvm::Linker& linker, const llvm::Module& module, llvm::StringRef bitcode) {
  std::unique_ptr<llvm::Module> piece =
      llvm::cantFail(llvm::getLazyBitcodeModule(llvm::MemoryBufferRef(bitcode, "builtins"), module.getContext()));
  piece->setTargetTriple(module.getTargetTriple());
  piece->setDataLayout(module.getDataLayout());
  if (linker.linkInModule(std::move(piece), llvm::Linker::LinkOnlyNeeded)) {
    throw Error("the built-in functions could not be linked");
  }
}

}  // namespace

void link_builtins(llvm::Module& module, Target target) {
  lower_opaque_types(module);
  set_aside_namesakes(module, target);
  if (target == Target::gpu) choose_gpu_accuracy(module);

  llvm::StringSet<> own;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration()) own.insert(value.getName());
  }

  llvm::Linker linker(module);
  for (auto pieces = missing_pieces(module, target); !pieces.empty(); pieces = missing_pieces(module, target)) {
    for (const llvm::StringRef piece : pieces) link_piece(linker, module, piece);
  }

  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() && !own.contains(value.getName())) value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace heddle::compiler
