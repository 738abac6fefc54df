#include "compiler/cache/disk_cache.h"

#include <dlfcn.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <atomic>

namespace heddle::compiler {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral format = "heddle cache 1\n";

// Taken as the library is loaded, before an upgrade can replace its file.
const fs::file_status own_library = [] {
  Dl_info self{};
  dladdr(static_cast<const void*>(&own_library), &self);
  fs::file_status status;
  std::ignore = fs::status(self.dli_fname, status);
  return status;
}();

std::string checksum(std::string_view path, std::string_view payload) {
  return CacheKey().add(llvm::sys::path::filename(path)).add(payload).digest();
}

bool write_whole(const std::string& path, std::string_view contents) {
  int descriptor = -1;
  llvm::SmallString<256> draft;
  if (fs::createUniqueFile(path + ".%%%%%%%%", descriptor, draft, fs::OF_None, fs::owner_read | fs::owner_write))
    return false;
  llvm::raw_fd_ostream stream(descriptor, true);
  stream << contents;
  stream.close();
  const bool written = !stream.has_error() && !fs::rename(draft, path);
  stream.clear_error();
  if (!written) std::ignore = fs::remove(draft);
  return written;
}

}  // namespace

CacheKey& CacheKey::add(std::string_view text) {
  hash_.update(to_field(text.size()));
  hash_.update(text);
  return *this;
}

std::string CacheKey::digest() const { return llvm::toHex(llvm::BLAKE3(hash_).final<20>(), true); }

// LLVM's pruning touches only files with this prefix.
std::string DiskCache::path_of(const CacheKey& key) const {
  const auto built = own_library.getLastModificationTime().time_since_epoch().count();
  return folder_ + "/llvmcache-" + CacheKey(key).add(own_library.getSize()).add(built).digest();
}

std::optional<DiskCache::Fields> DiskCache::find(const CacheKey& key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string path = path_of(key);
  const auto file = llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  llvm::StringRef contents = (*file)->getBuffer();
  if (!contents.consume_front(format)) return std::nullopt;
  auto [stored_checksum, payload] = contents.split('\n');
  if (stored_checksum != checksum(path, payload)) return std::nullopt;

  Fields fields;
  while (!payload.empty()) {
    const auto size = from_field<std::size_t>(payload);
    fields.emplace_back(payload.substr(sizeof size, size));
    payload = payload.substr(sizeof size + size);
  }
  return fields;
}

void DiskCache::store(const CacheKey& key, const Fields& fields) const {
  if (folder_.empty() || fs::create_directories(folder_, true, fs::owner_all)) return;
  std::string payload;
  for (const std::string& field : fields) payload += to_field(field.size()) + field;
  const std::string path = path_of(key);
  if (!write_whole(path, format.str() + checksum(path, payload) + '\n' + payload)) return;

  // Pruning looks at every entry, so it waits for a minute to pass, or for this process to write much.
  static std::atomic<std::uint64_t> unpruned_bytes = 0;
  const bool has_written_much = (unpruned_bytes += payload.size()) > limit_bytes_ / 16;
  if (has_written_much) unpruned_bytes = 0;
  llvm::pruneCache(folder_, {.Interval = std::chrono::seconds(has_written_much ? 0 : 60),
                             .Expiration = std::chrono::seconds(0),
                             .MaxSizePercentageOfAvailableSpace = 0,
                             .MaxSizeBytes = limit_bytes_,
                             .MaxSizeFiles = 20'000});
}

}  // namespace heddle::compiler
