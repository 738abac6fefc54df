#include "runtime/memory/validity.h"

#include <cassert>

namespace heddle::runtime {
namespace {

// Enough to repay moving data from a GPU's memory over a link a hundred times slower. Ranges that reach it can join.
constexpr std::uint16_t max_reuse = 1000;

}  // namespace

template <class Change>
void Validity::change(Range range, Change change) {
  if (range.empty()) return;
  states_.update(range, change);
  states_.join_ends(range);
}

void Validity::set_promise(Range range, NodeId node, bool is_made) {
  change(range, [&](State& state) { state.promised[node.index()] = is_made && state.is_lacked_by(node); });
}

void Validity::begin_transfer(Range range, [[maybe_unused]] NodeId from, NodeId to) {
  change(range, [&](State& state) {
    assert(state.holders[from.index()] && !state.holders[to.index()] && !state.incoming[to.index()]);
    state.incoming.set(to.index());
  });
}

void Validity::end_transfer(Range range, NodeId to, bool has_arrived) {
  change(range, [&](State& state) {
    assert(state.incoming[to.index()] && (state.spoiled & ~state.incoming).none());
    if (has_arrived && !state.spoiled[to.index()]) {
      state.holders.set(to.index());
      state.promised.reset(to.index());
      state.reuse = 0;
      if (state.moves < restless_moves) ++state.moves;
    }
    state.incoming.reset(to.index());
    state.spoiled.reset(to.index());
  });
}

void Validity::record_use(Range range, NodeId node, bool writes, bool computes) {
  change(range, [&](State& state) {
    if (!computes) {
      state.reuse = 0;
      state.moves = 0;
    } else if (state.reuse < max_reuse) {
      ++state.reuse;
    }
    if (!writes) return;
    state.holders.reset().set(node.index());
    state.spoiled = state.incoming;
    state.promised.reset();
    state.writer = node;
  });
}

void Validity::record_drop(Range range, NodeId node) {
  change(range, [&](State& state) { state.holders.reset(node.index()); });
}

}  // namespace heddle::runtime
