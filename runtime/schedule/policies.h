// The scheduling policies. To add one, add a function and a row to policies.cpp: HEDDLE_SCHEDULER then takes its name.
#pragma once

#include <random>
#include <string_view>

#include "runtime/schedule/estimator.h"

namespace heddle::runtime {

struct Choice {
  const Option& option;
  std::string_view reason;  // A phrase, for traces.
};

struct Policy {
  std::string_view name;
  // There are at least two options.
  Choice (*choose)(const Request& request, Options options, std::minstd_rand& random);
  // It goes by expected times. So a task is split where that pays, and a brief one stays with its data on the host.
  bool weighs_times = false;
  bool steals = false;  // An idle node takes tasks that wait for another.
  bool splits_at_random = false;
};

std::span<const Policy> policies();  // The first is the default.
const Policy* policy_named(std::string_view name);

// The node that would finish the task first, counting its backlog and the transfers. A faster node also wins once the
// time already lost on slower ones would have paid for moving the data.
const Option& earliest_finish(Options options);

}  // namespace heddle::runtime
