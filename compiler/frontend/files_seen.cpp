#include "compiler/frontend/files_seen.h"

#include <llvm/Support/MemoryBuffer.h>

#include "compiler/cache/disk_cache.h"
#include "compiler/frontend/limits.h"

namespace heddle::compiler {

FilesSeen::FilesSeen() : ProxyFileSystem(llvm::vfs::createPhysicalFileSystem()) {}

llvm::ErrorOr<llvm::vfs::Status> FilesSeen::status(const llvm::Twine& path) {
  record(path);
  return ProxyFileSystem::status(path);
}

llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> FilesSeen::openFileForRead(const llvm::Twine& path) {
  record(path);
  // A device or a pipe may never end.
  if (const auto found = ProxyFileSystem::status(path); found && !found->isDirectory()) {
    if (!found->isRegularFile()) return std::make_error_code(std::errc::not_supported);
    if (found->getSize() > most_source_bytes) return std::make_error_code(std::errc::file_too_large);
  }
  return ProxyFileSystem::openFileForRead(path);
}

void FilesSeen::record(const llvm::Twine& path) {
  const auto [entry, is_new] = fingerprints_.try_emplace(path.str());
  if (is_new) entry->second = fingerprint(entry->first);
}

std::string FilesSeen::fingerprint(const std::string& path) {
  const llvm::ErrorOr<llvm::vfs::Status> found = ProxyFileSystem::status(path);
  if (!found) return "nothing";
  if (!found->isRegularFile()) return "not a file";
  if (found->getSize() > most_source_bytes) return "too large";
  const auto file = getUnderlyingFS().getBufferForFile(path, -1, false, /*IsVolatile=*/true);
  if (!file) return "unreadable";
  some_use_the_clock_ |= uses_the_clock((*file)->getBuffer());
  return CacheKey().add((*file)->getBuffer()).digest();
}

bool uses_the_clock(llvm::StringRef text) { return text.contains("__DATE__") || text.contains("__TIME"); }

}  // namespace heddle::compiler
