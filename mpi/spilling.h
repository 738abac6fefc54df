// How the host's copies make way when they outgrow its memory: other hosts keep the bytes, and the pages are given up.
#pragma once

#include <map>
#include <unordered_map>

#include "runtime/memory/coherence.h"
#include "support/range_map.h"

namespace heddle::mpi {

class Spilling final : public runtime::Spiller {
 public:
  Spilling(const runtime::NodeSet& remote_nodes, std::uint64_t host_limit)
      : remote_nodes_(remote_nodes), host_limit_(host_limit) {}

  void note_on_host(runtime::Replicas& replicas, Range range) override;
  void note_use(runtime::Replicas& replicas, bool is_in_use) override;
  void forget(runtime::Replicas& replicas) override;

  bool is_host_full() const override { return host_bytes_ > host_limit_; }
  bool is_spilling() const override { return is_spilling_; }

  std::optional<runtime::NodeId> relieve(runtime::Coherence& coherence) override;
  std::optional<runtime::AllocationRequest> take_request(runtime::Coherence& coherence, runtime::NodeId node) override;
  void end_step() override { is_spilling_ = false; }

 private:
  struct OnHost {
    RangeMap<bool> resident;  // The host's copy has pages there.
    std::uint64_t resident_bytes = 0;
    std::uint64_t last_use = 0;
    std::uint32_t users = 0;
  };

  struct Wish {
    std::shared_ptr<runtime::Replicas> replicas;
    Range range;
    runtime::NodeId node;
  };

  std::vector<Range> drop_from_host(runtime::Coherence& coherence, runtime::Replicas& replicas);
  void spill(runtime::Coherence& coherence, runtime::Replicas& replicas, Range range);

  const runtime::NodeSet remote_nodes_;
  const std::uint64_t host_limit_;
  std::uint64_t host_bytes_ = 0;
  std::unordered_map<const runtime::Replicas*, OnHost> on_host_;
  std::map<std::uint64_t, runtime::Replicas*> by_last_use_;
  std::uint64_t uses_ = 0;
  bool is_spilling_ = false;
  std::optional<Wish> wish_;  // For an allocation.
};

}  // namespace heddle::mpi
