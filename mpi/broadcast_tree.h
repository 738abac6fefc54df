// Bytes that several hosts need spread as a tree, in chunks: a host takes one chunk at a time, and from a holder that
// is not sending if one is to be expected.
#pragma once

#include <array>

#include "mpi/links.h"
#include "runtime/memory/router.h"

namespace heddle::mpi {

class BroadcastTree final : public runtime::Router {
 public:
  explicit BroadcastTree(Links links) : links_(std::move(links)) {}

  runtime::NodeId source(const runtime::NodeSet& holders, runtime::NodeId to) const override;
  void pace(const runtime::Validity& validity, Range needed, runtime::NodeId node,
            runtime::Moves& moves) const override;
  void began(const runtime::Transfer& transfer) override {
    sends_[transfer.from.node.index()] += leaves_host(transfer);
  }
  void ended(const runtime::Transfer& transfer) override {
    sends_[transfer.from.node.index()] -= leaves_host(transfer);
  }

 private:
  bool leaves_host(const runtime::Transfer& transfer) const {
    return links_.are_on_different_hosts(transfer.from.node, transfer.to.node);
  }

  const Links links_;
  std::array<std::uint32_t, runtime::max_nodes>
      sends_{};  // By node: its transfers to other hosts that have yet to end.
};

}  // namespace heddle::mpi
