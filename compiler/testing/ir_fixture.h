// Parses a small function in LLVM's text form, for a test to run one pass on and then read.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <llvm/IR/Module.h>

#include <string>
#include <string_view>

#include "compiler/cpu/target.h"
#include "compiler/ir/context.h"

// The precompiled header fixes the flags, but optimising the tests would only take time.
#pragma clang optimize off

namespace heddle::compiler {

// Whichever processor the test runs on: no code is run.
const CpuTarget& with_avx512_fp16();
const CpuTarget& with_avx512();
const CpuTarget& with_avx2();
const CpuTarget& with_sse();

// Throws Error if the function is not valid.
std::string text_of(const llvm::Function& function);
// The places in the text that match an extended regular expression, within a line.
unsigned count_of(std::string_view pattern, std::string_view text);

class IrFixture : public testing::Test {
 protected:
  enum ItemParameter : unsigned { row_parameter = 4, active_parameter };

  // These throw Error. The first takes a module, and gives its function @f.
  llvm::Function& parse(std::string_view module);
  // A work-item, whose body begins in the block %entry. It has the global pointers %in and %out, the uniform i64 %n and
  // %row, and the i64 %id, which is below 2^31 and rises by one from lane to lane.
  llvm::Function& item(std::string_view body);
  // The text of that work-item's pack, with its variables in registers and no dead code. A tail has idle lanes.
  std::string pack_of(std::string_view body, const CpuTarget& target, unsigned lanes, bool is_tail = false);
  static std::string pack_of(llvm::Function& item, const CpuTarget& target, unsigned lanes, bool is_tail = false);

  // In @f.
  llvm::Value* value(llvm::StringRef name) const;
  llvm::BasicBlock& block(llvm::StringRef name) const { return *llvm::cast<llvm::BasicBlock>(value(name)); }

 private:
  Context context_;
  std::unique_ptr<llvm::Module> module_;
};

}  // namespace heddle::compiler
