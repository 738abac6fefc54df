// Work as a row of slabs of about equal cost. A piece is a range of slabs: those for one node, or those of one tile.
#pragma once

#include <string>
#include <vector>

#include "runtime/work/work.h"

namespace heddle::runtime {

struct Operand {
  Slice slice;
  bool is_written;
};

struct OperandAccess {
  std::uint32_t operand;  // An index.
  Range offsets;          // They may run past its end.
  Mode mode;
};

using Operands = SmallVector<Operand, 4>;

// Clips the accesses to their operands. Those of a handle come out in order and apart, however its operands alias, and
// none is empty.
AccessList resolve(const Operands& operands, std::span<const OperandAccess> accesses);

// Whether none of the lists writes a byte that another accesses.
bool are_apart(std::span<const Accesses> lists);

// Any thread may call these, and none of them may call the runtime. Pieces run at once only if they are apart: their
// users check that.
class Cut {
 public:
  virtual ~Cut() = default;

  virtual std::uint64_t slabs() const = 0;

  virtual Operands operands() const = 0;
  virtual std::vector<OperandAccess> accesses(Range slabs) const = 0;
  // Cuts with equal keys have the same slabs and accesses, and no key is the start of another.
  virtual std::string key() const = 0;

  // The slabs as work of their own, for any node.
  virtual WorkPtr piece(Range slabs) const = 0;
  // Runs them here, within a run of the whole work that has been planned. By default its parts are the slabs.
  virtual void run(CpuRun& whole, Range slabs, Core core) const { whole.run(slabs, core); }

  AccessList resolved_accesses(Range slabs) const { return resolve(operands(), accesses(slabs)); }
};

}  // namespace heddle::runtime
