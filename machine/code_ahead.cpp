#include "machine/code_ahead.h"

#include "machine/hardware.h"
#include "machine/kernel_record.h"
#include "machine/machine.h"

namespace heddle::machine {
namespace {

std::atomic<std::uint32_t> generating = 0;

}  // namespace

Ref<runtime::Task> generate_code_ahead(Launch& launch, const runtime::WorkerSet& workers) {
  // A kernel that has code seldom needs more, and asking would add a tenth to the cost of a launch.
  std::atomic<bool>& has_code = launch.program.record(launch.kernel).has_cpu_code;
  if (has_code.load(std::memory_order_relaxed)) return {};
  compiler::Executable& executable = launch.program.executable();
  if (!workers.nodes[runtime::host_node.index()]) return {};
  if (executable.has_cpu_code(launch.kernel, launch.block)) {
    has_code.store(true, std::memory_order_relaxed);
    return {};
  }
  // One core is the caller's. Making it generate code itself also keeps it from running far ahead.
  if (generating + 1 >= hardware().cpu.cores) return {};
  const Ref<runtime::Gate> gate = make_gate();
  auto then = [gate, program = Ref(&launch.program)]() mutable {
    program = {};  // First, so that nothing is left to do once the launch has ended.
    --generating;
    gate->open();
  };
  ++generating;
  launch.awaits_code = executable.start_cpu_code(launch.kernel, launch.block, std::move(then));
  if (launch.awaits_code) return gate;
  --generating;
  return {};
}

}  // namespace heddle::machine
