// Finds the shape of every value in a function, and the schedule that follows from them.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <llvm/ADT/SetVector.h>
#include "compiler/vectorise/schedule.h"
#include "compiler/vectorise/shape.h"

namespace heddle::compiler {

class Divergence {
 public:
  // `function` is canonical (see canonicalise). Its arguments are uniform, but for those among `varying`, which may
  // also have instructions.
  explicit Divergence(llvm::Function& function, llvm::ArrayRef<const llvm::Value*> varying = {});

  Shape shape(const llvm::Value* value) const { return shapes_.lookup(value); }
  Derivation derivation(const llvm::Instruction& instruction) const;
  bool branch_diverges(const llvm::BasicBlock& block) const;
  // Whether a strided value may be used by only some of the lanes that compute it, as when it has been hoisted out of a
  // test. Its promises not to overflow then hold for those lanes alone.
  bool is_speculated(const llvm::Value* value) const { return speculated_.contains(value); }
  const Schedule& schedule() const { return schedule_; }

 private:
  Shape phi_shape(const llvm::PHINode& phi) const;
  bool update_shapes();
  void find_speculated_values();

  Schedule schedule_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
  llvm::SetVector<const llvm::Value*> speculated_;
};

}  // namespace heddle::compiler
