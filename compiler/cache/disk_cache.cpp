#include "compiler/cache/disk_cache.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>

#include <atomic>

#include "support/private_files.h"

namespace heddle::compiler {
namespace {

namespace fs = llvm::sys::fs;

constexpr llvm::StringLiteral format = "heddle cache 1\n";
constexpr const char* prefix = "llvmcache-";  // LLVM's pruning touches only such files.

// Taken as the library is loaded, before an upgrade can replace its file.
const fs::file_status own_library = [] {
  Dl_info self{};
  dladdr(static_cast<const void*>(&own_library), &self);
  fs::file_status status;
  std::ignore = fs::status(self.dli_fname, status);
  return status;
}();

std::string name_of(const CacheKey& key) {
  const auto built = own_library.getLastModificationTime().time_since_epoch().count();
  return prefix + CacheKey(key).add(own_library.getSize()).add(built).digest();
}

std::string checksum(std::string_view name, std::string_view payload) {
  return CacheKey().add(name).add(payload).digest();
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

std::string DiskCache::encode(std::string_view name, const Fields& fields) {
  std::string payload;
  for (const std::string& field : fields) payload += to_field(field.size()) + field;
  return format.str() + checksum(name, payload) + '\n' + payload;
}

std::optional<DiskCache::Fields> DiskCache::decode(std::string_view name, std::string_view contents) {
  llvm::StringRef rest = contents;
  if (!rest.consume_front(format)) return std::nullopt;
  auto [stored_checksum, payload] = rest.split('\n');
  if (stored_checksum != checksum(name, payload)) return std::nullopt;

  Fields fields;
  while (!payload.empty()) {
    const auto size = from_field<std::size_t>(payload);
    if (payload.size() < sizeof size || size > payload.size() - sizeof size) return std::nullopt;
    fields.emplace_back(payload.substr(sizeof size, size));
    payload = payload.substr(sizeof size + size);
  }
  return fields;
}

std::optional<DiskCache::Fields> DiskCache::find(const CacheKey& key) const {
  if (folder_.empty() || !is_private_folder(folder_)) return std::nullopt;
  const std::string name = name_of(key);
  // The open file is judged too: whoever can write a folder above ours can swap ours for another.
  const int descriptor = open((folder_ + '/' + name).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  const llvm::scope_exit closer([&] { close(descriptor); });
  if (!is_private(descriptor)) return std::nullopt;
  const auto file = llvm::MemoryBuffer::getOpenFile(descriptor, name, ~std::uint64_t{0}, false, /*IsVolatile=*/true);
  return file ? decode(name, (*file)->getBuffer()) : std::nullopt;
}

bool DiskCache::may_have(const CacheKey& key) const {
  return !folder_.empty() && fs::exists(folder_ + '/' + name_of(key));
}

void DiskCache::store(const CacheKey& key, const Fields& fields) const {
  if (folder_.empty()) return;
  const std::string name = name_of(key);
  write(name, encode(name, fields));
}

std::optional<std::string> DiskCache::keep_source(std::string_view source) const {
  const std::string name = fmt::format("{}{}.cl", prefix, CacheKey().add(source).digest());
  if (folder_.empty() || !write(name, source)) return std::nullopt;
  return folder_ + '/' + name;
}

bool DiskCache::write(const std::string& name, std::string_view contents) const {
  if (!make_private_folder(folder_) || !write_whole(folder_ + '/' + name, contents)) return false;

  // Pruning looks at every entry, so it waits for a minute to pass, or for this process to write much.
  static std::atomic<std::uint64_t> unpruned_bytes = 0;
  const bool has_written_much = (unpruned_bytes += contents.size()) > limit_bytes_ / 16;
  if (has_written_much) unpruned_bytes = 0;
  try {
    llvm::pruneCache(folder_, {.Interval = std::chrono::seconds(has_written_much ? 0 : 60),
                               .Expiration = std::chrono::seconds(0),
                               .MaxSizePercentageOfAvailableSpace = 0,
                               .MaxSizeBytes = limit_bytes_,
                               .MaxSizeFiles = 20'000});
  } catch (const Error&) {
    return false;  // To LLVM it is a fatal error that the folder has just been deleted.
  }
  return true;
}

}  // namespace heddle::compiler
