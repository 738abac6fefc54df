// Turns values into a field of a cache entry, and back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/cache/disk_cache.h"

namespace heddle::compiler {

// One `transfer` serves both directions. A struct that is not plain bytes has its own, which passes on its members.
class Packer {
 public:
  Packer() = default;
  explicit Packer(std::string_view field) : unread_(field) {}  // It unpacks.

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(*this, values), ...);
  }

  template <PlainBytes T>
  friend void transfer(Packer& packer, T& value) {
    packer.bytes({reinterpret_cast<char*>(&value), sizeof value});
  }
  friend void transfer(Packer& packer, bool& truth) {
    auto byte = static_cast<char>(truth);
    packer(byte);
    truth = byte != 0;
  }
  friend void transfer(Packer& packer, std::string& text) { packer.bytes(packer.sized(text)); }
  template <class T>
  friend void transfer(Packer& packer, std::vector<T>& list) {
    for (T& value : packer.sized(list)) packer(value);
  }
  template <class T>
  friend void transfer(Packer& packer, std::optional<T>& maybe) {
    bool has_value = maybe.has_value();
    packer(has_value);
    if (has_value) packer(maybe ? *maybe : maybe.emplace());
  }

  std::string packed;

 private:
  template <class List>
  List& sized(List& list) {
    std::size_t size = list.size();
    (*this)(size);
    // Every element takes a byte at least.
    if (unread_ && size > unread_->size()) throw Error("an entry of the cache is cut short");
    list.resize(size);
    return list;
  }

  void bytes(std::span<char> value) {
    if (unread_)
      unread_->remove_prefix(unread_->copy(value.data(), value.size()));
    else
      packed.append(value.begin(), value.end());
  }

  std::optional<std::string_view> unread_;
};

}  // namespace heddle::compiler
