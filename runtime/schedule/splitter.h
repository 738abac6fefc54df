// When a job is split into pieces, and where.
#pragma once

#include <deque>

#include "runtime/schedule/balance.h"
#include "runtime/schedule/policies.h"
#include "support/placement.h"

namespace heddle::runtime {

struct Placement {
  struct Entry {
    Piece piece;
    WorkPtr work;  // Null for the job's own.
    Reservation reservation;
  };

  std::vector<Entry> entries;  // None if it fits no node.
  Range rest;                  // Slabs to be placed once the entries have run, and been timed.
};

class Splitter {
 public:
  Splitter(Estimator& estimator, const Policy& policy, Splitting splitting, std::minstd_rand& random)
      : estimator_(estimator), policy_(policy), splitting_(splitting), random_(random) {}

  // Nothing if it is better run whole, as the policy has chosen.
  std::optional<Placement> split(const Request& request, Options options, const Option& whole);
  // As pieces that take turns on a node that cannot hold them all.
  std::optional<Placement> in_turn(const Request& request, NodeId node);

 private:
  struct Estimate {
    Placement placement;
    SplitCosts costs;
  };

  std::optional<Placement> start_with_a_few(const Request& request, NodeId node);
  std::optional<Placement> split_if_it_pays(const Request& request, Options options, const Option& whole);
  Placement with_halos_overlapped(const Request& request, Placement placement);
  void add_with_edges(const Request& request, const Placement::Entry& entry, Split& split);
  Split forced_split(const Request& request, Options options);
  std::optional<Estimate> estimate(const Request& request, const Split& split);
  bool add_pieces(const Request& request, Piece piece, Estimate& estimate);
  void remember(const Split& split);

  Estimator& estimator_;
  const Policy& policy_;
  const Splitting splitting_;
  std::minstd_rand& random_;
  std::deque<Split> recent_splits_;  // The latest first.
};

}  // namespace heddle::runtime
