// Writes the IR after each stage to the folder that HEDDLE_DUMP names.
//
// The object code and the PTX go there too, and *-width.txt has the pack's width with its reason.
#pragma once

#include <llvm/IR/Module.h>

#include <string>
#include <string_view>

namespace heddle::compiler {

class Dump {
 public:
  // Does nothing if `folder` is empty. `subject` goes into the files' names.
  Dump(const std::string& folder, std::string_view subject);

  bool enabled() const { return !prefix_.empty(); }
  void after(std::string_view pass, const llvm::Module& module);
  void text(std::string_view file_suffix, std::string_view text);

 private:
  std::string prefix_;
  unsigned step_ = 0;
};

}  // namespace heddle::compiler
