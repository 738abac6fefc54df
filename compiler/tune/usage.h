// Which code a program's launches used, and what tuning learned, kept in the cache for the program's later runs.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "compiler/jit/generator.h"

namespace heddle::compiler {

struct Usage {  // Of one variant.
  KernelId kernel;
  Specialisation specialisation;
  std::vector<KnownField> refinement;  // The constants that tuning added to that.
  std::vector<LaunchHeader> launches;  // One for each code.
  std::optional<VectorShape> winner;   // Of the latest race.
  std::uint64_t shapes_tried = 1;
};

// For any number of threads. It is only advice: a record that cannot be read or written is no error.
class UsageRecord {
 public:
  explicit UsageRecord(const CodeStore& store);

  // As it was when it was first asked for. Valid while this object lives.
  const std::vector<Usage>& of_earlier_runs();
  // Merges it with what is recorded of that variant, and writes the record if that changed it.
  void add(const Usage& usage);

 private:
  void read();

  const CodeStore& store_;
  const CacheKey key_;
  std::mutex mutex_;  // Guards the rest.
  std::optional<std::vector<Usage>> earlier_;
  std::vector<Usage> usages_;  // The oldest first.
};

}  // namespace heddle::compiler
