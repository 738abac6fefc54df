// Turns a function on one thread's values into a step on a warp's rows.
#pragma once

#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "tests/standin/ptx/warp.h"

namespace heddle::standin::ptx {

// A register holds 64 bits. A narrower value is extended as it is written, and is read from the low bits.
template <class T>
T from_register(std::uint64_t bits) {
  if constexpr (std::is_same_v<T, float>)
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<double>(bits);
  else
    return static_cast<T>(bits);
}

template <class T>
std::uint64_t to_register(T value) {
  constexpr std::uint32_t canonical_nan = 0x7FFFFFFF;  // Single-precision arithmetic keeps no payload.
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(value) ? canonical_nan : std::bit_cast<std::uint32_t>(value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<std::uint64_t>(value);
  else
    return static_cast<std::uint64_t>(value);
}

// `Function` is a lambda without captures.
template <class Function, class Signature = decltype(&Function::operator())>
struct Lanewise;

template <class Function, class Result, class... Sources>
struct Lanewise<Function, Result (Function::*)(Sources...) const> {
  static constexpr std::size_t arity = sizeof...(Sources);

  static void run(const Step& step, Warp& warp, LaneMask lanes) {
    apply(step, warp, lanes, std::index_sequence_for<Sources...>());
  }

  template <std::size_t... index>
  static void apply(const Step& step, Warp& warp, LaneMask lanes, std::index_sequence<index...>) {
    Lanes& result = warp[step.rows[0]];
    const std::array<const Lanes*, arity> sources{&warp[step.rows[index + 1]]...};
    const auto one = [&](unsigned lane) {
      result[lane] = to_register<Result>(Function()(from_register<Sources>((*sources[index])[lane])...));
    };
    if (lanes != all_lanes) return for_each_lane(lanes, one);
    for (unsigned lane = 0; lane < warp_size; ++lane) one(lane);
  }
};

}  // namespace heddle::standin::ptx
