// OpenCL C's scalar and vector types.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::differential {

enum class Scalar { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

struct Type {
  static constexpr std::array<std::string_view, 10> scalar_names{"char", "uchar", "short", "ushort", "int",
                                                                 "uint", "long",  "ulong", "float",  "double"};

  static std::optional<Type> named(std::string_view name) {
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    const auto* found = std::ranges::find(scalar_names, name.substr(0, digits));
    if (found == scalar_names.end()) return std::nullopt;
    return Type{static_cast<Scalar>(found - scalar_names.begin()),
                digits == name.size() ? 1 : static_cast<unsigned>(std::stoi(std::string(name.substr(digits))))};
  }

  std::string name() const {
    return std::string(scalar_names[static_cast<unsigned>(scalar)]) + (lanes > 1 ? std::to_string(lanes) : "");
  }
  bool is_real() const { return scalar >= Scalar::f32; }
  bool is_unsigned() const { return !is_real() && static_cast<unsigned>(scalar) % 2 == 1; }
  unsigned scalar_bytes() const { return 1U << size_class(); }

  Type element() const { return {scalar}; }
  Type signed_integer() const { return {static_cast<Scalar>(2 * size_class()), lanes}; }
  Type unsigned_integer() const { return {static_cast<Scalar>(2 * size_class() + 1), lanes}; }

  friend auto operator<=>(const Type&, const Type&) = default;

  Scalar scalar = Scalar::i32;
  unsigned lanes = 1;

 private:
  unsigned size_class() const {
    return is_real() ? (scalar == Scalar::f32 ? 2 : 3) : static_cast<unsigned>(scalar) / 2;
  }
};

}  // namespace heddle::differential
