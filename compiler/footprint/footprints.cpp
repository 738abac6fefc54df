#include "compiler/footprint/footprints.h"

#include "compiler/cache/packer.h"
#include "compiler/footprint/analyse.h"
#include "compiler/footprint/evaluate.h"
#include "compiler/ir/large_stack.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/units.h"
#include "compiler/kernel/entry.h"
#include "compiler/kernel/sub_groups.h"
#include "compiler/service/fork.h"

namespace heddle::compiler::footprint {
namespace {

void transfer(Packer& packer, Formula& formula) {
  packer(formula.nodes, formula.accesses, formula.sure_stores, formula.loop_fields, formula.is_divisible);
}

}  // namespace

Footprints::Footprints(LinkedProgram& program, const Configuration& configuration)
    : program_(program),
      dump_folder_(configuration.dump_folder),
      cache_(cache_of(configuration)),
      kernels_(program.description().kernels.size()) {}

const Footprint& Footprints::of(KernelId kernel) {
  Lazy& lazy = kernels_.at(kernel.index());
  std::call_once(lazy.once, [&] {
    const ForkDelay delay;  // The analysis takes the program's lock.
    lazy.footprint = make_footprint(find_formula(program_.description().kernels[kernel.index()]));
  });
  return *lazy.footprint;
}

Formula Footprints::find_formula(const KernelInfo& kernel) {
  const CacheKey key = CacheKey(program_.key()).add("footprint").add(kernel.name);
  Formula formula;
  if (const auto entry = cache_.find(key)) {
    Packer unpacker(entry->at(0));
    transfer(unpacker, formula);
    return formula;
  }
  try {
    formula = on_large_stack([&] {
      Context context;
      const std::unique_ptr<llvm::Module> module = read_unit(context.llvm(), program_.kernel(kernel));
      Dump dump(dump_folder_, kernel.name + "-footprint");
      llvm::Function& entry = make_entry(*module, kernel, dump);
      run_pass("compute_sub_group_ids", compute_sub_group_ids, entry, kernel.sub_group_size());
      Formula found = analyse(entry, kernel, dump);
      context.throw_if_failed();
      return found;
    });
    Packer packer;
    transfer(packer, formula);
    cache_.store(key, {packer.packed});
    return formula;
  } catch (const Error&) {
    return unknown_formula(kernel);  // Generating its code will meet the same error, and report it.
  }
}

}  // namespace heddle::compiler::footprint
