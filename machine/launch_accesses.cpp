#include "machine/launch_accesses.h"

#include <algorithm>
#include <array>

namespace heddle::machine {

using compiler::Touch;
using runtime::Mode;

Uses uses_of(std::span<const Touch> touches, std::span<const Binding> bindings) {
  struct Edge {
    runtime::Handle* handle;
    std::size_t offset;
    Touch::Kind kind;
    int change;
  };
  SmallVector<Edge, 16> edges;
  for (const Touch& touch : touches) {
    const auto binding = std::ranges::find(bindings, touch.argument, &Binding::argument);
    if (binding == bindings.end() || touch.begin >= binding->slice.bytes) continue;
    const auto& [start, bytes] = binding->slice;
    edges.push_back({start.handle(), start.offset() + touch.begin, touch.kind, 1});
    edges.push_back({start.handle(), start.offset() + std::min(touch.end, bytes), touch.kind, -1});
  }
  std::sort(edges.begin(), edges.end(), [](const Edge& a, const Edge& b) {
    return a.handle != b.handle ? std::less()(a.handle, b.handle) : a.offset < b.offset;
  });

  Uses uses;
  std::array<int, 3> open{};
  const auto is_open = [&](Touch::Kind kind) { return open[static_cast<std::size_t>(kind)] > 0; };
  for (std::size_t index = 0; index + 1 < edges.size(); ++index) {
    const auto& [handle, offset, kind, change] = edges[index];
    open[static_cast<std::size_t>(kind)] += change;
    const std::size_t bytes = edges[index + 1].offset - offset;
    if (bytes == 0 || open == decltype(open){}) continue;
    const Mode mode = is_open(Touch::Kind::overwrite) && !is_open(Touch::Kind::read) ? Mode::overwrite
                      : is_open(Touch::Kind::write)                                  ? Mode::update
                                                                                     : Mode::read;
    const Use use{{{*handle, offset}, bytes}, mode};
    if (!uses.empty() && uses.back().mode == mode && uses.back().slice.start.handle() == handle &&
        uses.back().addresses().end == use.addresses().begin)
      uses.back().slice.bytes += bytes;
    else
      uses.push_back(use);
  }
  return uses;
}

bool conflict(const Uses& one, const Uses& other) {
  for (const Use& a : one)
    for (const Use& b : other)
      if ((a.mode != Mode::read || b.mode != Mode::read) && a.addresses().begin < b.addresses().end &&
          b.addresses().begin < a.addresses().end)
        return true;
  return false;
}

}  // namespace heddle::machine
