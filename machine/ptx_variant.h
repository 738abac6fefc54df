// Which of a kernel's two PTX modules a launch can use.
#pragma once

#include <algorithm>
#include <span>

#include "machine/launch.h"

namespace heddle::machine {

// A handle's copy on a GPU is aligned as a buffer is.
inline compiler::PtxVariant ptx_variant(const compiler::KernelInfo& kernel, const compiler::LaunchHeader& header,
                                        std::span<const Binding> bindings) {
  const auto is_plain = [&](const Binding& own) {
    const auto overlaps = [&](const Binding& other) {
      const compiler::ArgumentInfo& argument = kernel.arguments[other.argument];
      return &other != &own && (argument.reads || argument.writes) &&
             std::max(own.slice.start.host(), other.slice.start.host()) <
                 std::min(own.slice.start.host() + own.slice.bytes, other.slice.start.host() + other.slice.bytes);
    };
    return own.slice.start.offset() % compiler::plain_alignment == 0 &&
           (!kernel.arguments[own.argument].writes || std::ranges::none_of(bindings, overlaps));
  };
  return header.global_offset == compiler::Extent{} &&
                 std::ranges::max(header.global_size) < compiler::plain_id_limit &&
                 std::ranges::all_of(bindings, is_plain)
             ? compiler::PtxVariant::plain
             : compiler::PtxVariant::general;
}

}  // namespace heddle::machine
