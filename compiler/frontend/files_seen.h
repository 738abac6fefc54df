// The files that a compilation looked for, so that a later one can tell whether it would see the same.
#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <map>
#include <string>

namespace heddle::compiler {

// The real file system, with a record of what was found at each path, be that nothing.
class FilesSeen final : public llvm::vfs::ProxyFileSystem {
 public:
  FilesSeen();

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine& path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine& path) override;

  const std::map<std::string, std::string>& fingerprints() const { return fingerprints_; }
  // What is at the path now, as `fingerprints` would record it.
  std::string fingerprint(const std::string& path);
  bool some_use_the_clock() const { return some_use_the_clock_; }

 private:
  void record(const llvm::Twine& path);

  std::map<std::string, std::string> fingerprints_;
  bool some_use_the_clock_ = false;
};

// Whether the text may expand __DATE__, __TIME__ or __TIMESTAMP__.
bool uses_the_clock(llvm::StringRef text);

}  // namespace heddle::compiler
