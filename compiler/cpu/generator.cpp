#include "compiler/cpu/generator.h"

#include <fmt/format.h>

#include "compiler/ir/large_stack.h"
#include "compiler/ir/uses.h"
#include "compiler/kernel/describe.h"

namespace heddle::compiler {
namespace {

enum CodeField : std::size_t { object_field, frames_field };

}  // namespace

Generator::Generator(std::unique_ptr<Context> context, std::unique_ptr<llvm::Module> module,
                     const Configuration& configuration, const CacheKey& program)
    : configuration_(configuration),
      cache_(cache_of(configuration)),
      program_(program),
      context_(std::move(context)),
      module_(std::move(module)) {
  for (llvm::GlobalVariable& variable : module_->globals()) {
    if (!is_program_variable(variable) || variable.isDeclaration()) continue;
    variable.setName("variable." + variable.getName().str());
    variable.setLinkage(llvm::GlobalValue::ExternalLinkage);
    variable_bytes_ += module_->getDataLayout().getTypeAllocSize(variable.getValueType());
    unloaded_variables_.push_back(&variable);
  }
}

Advice Generator::advice(const KernelInfo& kernel, const Specialisation& specialisation) {
  const CacheKey key = key_of(kernel, specialisation);
  if (const auto entry = cache_.find(key)) return from_field<Advice>(entry->at(0));
  const Advice advice = on_large_stack([&] { return prepared(kernel, specialisation).advice; });
  cache_.store(key, {to_field(advice)});
  return advice;
}

LoadedCode Generator::load(const KernelInfo& kernel, const Specialisation& specialisation, const Packing& packing) {
  const CacheKey key =
      key_of(kernel, specialisation).add(packing.lanes).add(packing.has_full_packs).add(packing.has_tail);
  const std::string symbol = kernel.name + "." + key.digest();
  std::optional<DiskCache::Fields> entry = cache_.find(key);
  if (!entry)
    cache_.store(key, entry.emplace(on_large_stack([&] { return generate(kernel, specialisation, packing, symbol); })));

  if (kernel.uses_program_variables && !unloaded_variables_.empty()) run_on_large_stack([&] { load_variables(); });
  library_.add(llvm::MemoryBuffer::getMemBufferCopy(entry->at(object_field)));
  return {reinterpret_cast<LoadedCode::Entry>(library_.address_of(symbol)),
          from_field<FrameNeeds>(entry->at(frames_field))};
}

const Host& Generator::host() { return host_ ? *host_ : host_.emplace(configuration_.simd); }

CacheKey Generator::key_of(const KernelInfo& kernel, const Specialisation& specialisation) {
  CacheKey key = program_;
  key.add(kernel.name).add(host().identity()).add(configuration_.simd).add(configuration_.always_vectorise);
  for (const KnownField& known : specialisation.constants) key.add(known);
  return key.add(specialisation.local_size.value_or(Extent{}))
      .add(specialisation.by_group)
      .add(specialisation.lane_dimension)
      .add(specialisation.small_ids);
}

const PreparedKernel& Generator::prepared(const KernelInfo& kernel, const Specialisation& specialisation) {
  const std::string digest = key_of(kernel, specialisation).digest();
  if (const auto found = prepared_.find(digest); found != prepared_.end()) return found->second;
  Dump dump(configuration_.dump_folder, kernel.name + "-cpu");
  return prepared_[digest] = prepare_kernel(*module_, kernel, specialisation, host(), configuration_, dump);
}

DiskCache::Fields Generator::generate(const KernelInfo& kernel, const Specialisation& specialisation,
                                      const Packing& packing, const std::string& symbol) {
  const PreparedKernel& work_item = prepared(kernel, specialisation);
  Dump dump(configuration_.dump_folder, kernel.name + "-cpu");
  dump.text("width.txt",
            fmt::format("{}: {} work-items a pack in this launch; the first choice is {} ({})\n", kernel.name,
                        packing.lanes, work_item.advice.widths.front(), work_item.width_reason));
  const LaunchModule launch = build_launch(work_item, kernel, packing, host(), dump);
  launch.entry->setName(symbol);
  const std::unique_ptr<llvm::MemoryBuffer> object = host().emit_object(*launch.module);
  context_->throw_if_failed();
  dump.text("code.o", object->getBuffer());
  return {object->getBuffer().str(), to_field(launch.frames)};
}

void Generator::load_variables() {
  const std::unique_ptr<llvm::Module> variables = extract(unloaded_variables_);
  for (llvm::GlobalVariable& variable : variables->globals())
    if (!is_program_variable(variable) && !variable.isDeclaration())
      variable.setLinkage(llvm::GlobalValue::InternalLinkage);
  host().adopt(*variables);
  library_.add(host().emit_object(*variables));
  unloaded_variables_.clear();
}

}  // namespace heddle::compiler
