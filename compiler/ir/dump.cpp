#include "compiler/ir/dump.h"

#include <fmt/format.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <atomic>
#include <fstream>

#include "support/log.h"

namespace heddle::compiler {

Dump::Dump(const std::string& folder, std::string_view subject) {
  if (folder.empty()) return;
  if (const std::error_code error = llvm::sys::fs::create_directories(folder)) {
    print_message(fmt::format("HEDDLE_DUMP: cannot create '{}': {}", folder, error.message()));
    return;
  }
  static std::atomic<unsigned> subjects = 0;
  prefix_ = fmt::format("{}/{}-{:03}-{:.100}", folder, getpid(), subjects++, subject);
}

void Dump::after(std::string_view pass, const llvm::Module& module) {
  if (!enabled()) return;
  std::string ir;
  llvm::raw_string_ostream(ir) << module;
  text(fmt::format("{}.ll", pass), ir);
}

void Dump::text(std::string_view file_suffix, std::string_view text) {
  if (!enabled()) return;
  const std::string path = fmt::format("{}-{:02}-{}", prefix_, step_++, file_suffix);
  if (!(std::ofstream(path) << text)) print_message(fmt::format("HEDDLE_DUMP: cannot write '{}'", path));
}

}  // namespace heddle::compiler
