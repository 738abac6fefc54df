// Compiler results kept on disk between runs, and shared by processes.
//
// It holds portable IR, kernels' descriptions, machine code and PTX, each as an entry of its own. So a program that was
// built before goes through neither the front end nor the linking of built-in functions. A key covers the source, the
// options and, for machine code, the processor; frontend/files_seen.h deals with headers.
#pragma once

#include <llvm/Support/BLAKE3.h>

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "compiler/compiler.h"

namespace heddle::compiler {

template <class T>
concept PlainBytes = std::has_unique_object_representations_v<T> && !std::is_convertible_v<T, std::string_view>;

// A digest of all that a result depends on.
class CacheKey {
 public:
  CacheKey& add(std::string_view text);
  template <PlainBytes T>
  CacheKey& add(const T& value) {
    return add(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  }
  std::string digest() const;

 private:
  llvm::BLAKE3 hash_;
};

// An entry is a file, written whole and then renamed, with a checksum. One that is damaged, or that cannot be read or
// written, is as if absent. So is one that another user could have written, since entries hold code that will be run.
// Entries belong to one build of the compiler, so their layout needs no migration.
class DiskCache {
 public:
  using Fields = std::vector<std::string>;

  // With no folder, nothing is kept. The least recently used entries go when the folder grows past `limit_bytes`.
  DiskCache(std::string folder, std::uint64_t limit_bytes) : folder_(std::move(folder)), limit_bytes_(limit_bytes) {}

  std::optional<Fields> find(const CacheKey& key) const;
  bool may_have(const CacheKey& key) const;  // Without reading it.
  void store(const CacheKey& key, const Fields& fields) const;
  // Writes a program's source where a debugger can read it, and gives the path. It is pruned like an entry.
  std::optional<std::string> keep_source(std::string_view source) const;

  // An entry's file, which is valid under that name alone.
  static std::string encode(std::string_view name, const Fields& fields);
  static std::optional<Fields> decode(std::string_view name, std::string_view contents);

 private:
  bool write(const std::string& name, std::string_view contents) const;

  std::string folder_;
  std::uint64_t limit_bytes_;
};

// A dump is of passes that really run, so it turns the cache off.
inline DiskCache cache_of(const Configuration& configuration) {
  return {configuration.dump_folder.empty() ? configuration.cache_folder : "", configuration.cache_limit_bytes};
}

template <PlainBytes T>
std::string to_field(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <PlainBytes T>
T from_field(std::string_view field) {
  T value{};
  field.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace heddle::compiler
