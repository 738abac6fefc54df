#include "compiler/jit/generator.h"

#include "compiler/check/debug_lines.h"
#include "compiler/cpu/vector_shapes.h"
#include "compiler/ir/large_stack.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/units.h"

namespace heddle::compiler {
namespace {

enum CodeField : std::size_t { object_field, frames_field };

DiskCache::Fields find_or_make(const CodeStore& store, const CacheKey& key,
                               llvm::function_ref<DiskCache::Fields(Host&)> make) {
  if (std::optional<DiskCache::Fields> entry = store.cache.find(key)) return std::move(*entry);
  DiskCache::Fields made;
  run_on_large_stack([&] { with_host(store.configuration.simd, [&](Host& host) { made = make(host); }); });
  store.cache.store(key, made);
  return made;
}

// The code generator then selects instructions in one pass, and leaves out its optimisations.
void ask_for_hasty_code(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    function.addFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
  }
}

}  // namespace

void transfer(Packer& packer, Specialisation& specialisation) {
  auto& [local_size, by_group, lane_dimension, small_ids, has_round_offset, indices_wrap, is_unaliased,
         has_small_buffers, has_flat_groups, groups_at_once, sub_group_size, is_brief, constants, formats] =
      specialisation;
  packer(local_size, by_group, lane_dimension, small_ids, has_round_offset, indices_wrap, is_unaliased,
         has_small_buffers, has_flat_groups, groups_at_once, sub_group_size, is_brief, constants, formats);
}

CodeStore::CodeStore(LinkedProgram& program, const Configuration& configuration)
    : program(program),
      configuration(configuration),
      cache(cache_of(configuration)),
      key(CacheKey(program.key())
              .add(host_identity())
              .add(configuration.simd)
              .add(configuration.always_vectorise)
              .add(configuration.reports_accesses)),
      variables(program.description().variables) {}

void CodeStore::load_variables() {
  const std::lock_guard lock(mutex_);
  if (has_variables_) return;
  const auto make = [&](Host& host) {
    Context context;
    const std::unique_ptr<llvm::Module> values = read_unit(context.llvm(), program.first_values());
    host.target().adopt(*values);
    return DiskCache::Fields{host.emit_object(*values)};
  };
  if (!variables.are_all_zero_at_first())
    library.add(find_or_make(*this, CacheKey(key).add("variables"), make).at(object_field));
  variables.define_in(library);
  variables.copy_first_values(library);
  has_variables_ = true;
}

Generator::Ir::Ir(const Unit& unit) : module(read_unit(context.llvm(), unit)) {}

TuningHints Generator::hints(const Specialisation& specialisation) {
  const auto make = [&](Host& host) {
    TuningHints made = prepared(specialisation, host).hints;
    Packer packer;
    packer(made);
    return DiskCache::Fields{packer.packed};
  };
  const DiskCache::Fields entry = find_or_make(store_, key_of(specialisation), make);
  TuningHints hints;
  Packer(entry.at(0))(hints);
  return hints;
}

LoadedCode Generator::load(const Specialisation& specialisation, const Packing& packing) {
  const CacheKey key = key_of(specialisation, packing);
  const std::string symbol = kernel_.name + "." + key.digest();
  const DiskCache::Fields entry =
      find_or_make(store_, key, [&](Host& host) { return generate(specialisation, packing, symbol, host); });
  if (kernel_.uses_program_variables) store_.load_variables();
  store_.library.add(entry.at(object_field));
  return {reinterpret_cast<LoadedCode::Entry>(store_.library.address_of(symbol)),
          from_field<FrameNeeds>(entry.at(frames_field))};
}

CacheKey Generator::key_of(Specialisation specialisation) const {
  Packer packer;
  packer(specialisation);
  return CacheKey(store_.key).add(kernel_.name).add(packer.packed);
}

CacheKey Generator::key_of(const Specialisation& specialisation, const Packing& packing) const {
  return key_of(specialisation).add(packing.lanes).add(packing.rows).add(packing.has_full_packs).add(packing.has_tail);
}

const PreparedKernel& Generator::prepared(const Specialisation& specialisation, const Host& host) {
  if (!ir_) ir_ = std::make_unique<Ir>(store_.program.kernel(kernel_));
  const std::string digest = key_of(specialisation).digest();
  if (const auto found = ir_->prepared.find(digest); found != ir_->prepared.end()) return found->second;
  Dump dump(configuration().dump_folder, kernel_.name + "-cpu");
  return ir_->prepared[digest] =
             prepare_kernel(*ir_->module, kernel_, specialisation, host.target(), configuration(), dump);
}

DiskCache::Fields Generator::generate(const Specialisation& specialisation, const Packing& packing,
                                      const std::string& symbol, Host& host) {
  const auto start = processor_time(pthread_self());
  const PreparedKernel& work_item = prepared(specialisation, host);
  Dump dump(configuration().dump_folder, kernel_.name + "-cpu");
  dump.text("width.txt", describe_packing(kernel_, work_item, packing));
  const LaunchModule launch = build_launch(work_item, kernel_, packing, host.target(), dump);
  launch.entry->setName(symbol);
  run_pass("describe_new_functions", checking::describe_new_functions, *launch.module, kernel_.name);
  if (specialisation.is_brief) ask_for_hasty_code(*launch.module);
  const std::string object = host.emit_object(*launch.module);
  ir_->context.throw_if_failed();
  dump.text("code.o", object);
  latest_build_time_ = processor_time(pthread_self()) - start;
  return {object, to_field(launch.frames)};
}

}  // namespace heddle::compiler
