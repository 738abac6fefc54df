#include "compiler/cpu/host.h"

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>

#include "compiler/ir/context.h"

namespace heddle::compiler {

void initialise_native_target() {
  static std::once_flag done;
  std::call_once(done, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
}

Host::Host(SimdLimit limit) {
  initialise_native_target();
  auto builder = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  const bool is_x86 = builder.getTargetTriple().isX86();
  // Turning a feature off turns off all that build on it.
  if (is_x86 && limit == SimdLimit::avx2) builder.getFeatures().AddFeature("-avx512f");
  if (is_x86 && limit == SimdLimit::sse) builder.getFeatures().AddFeature("-avx");
  machine_ = checked(builder.createTargetMachine());

  const auto has = [&](llvm::StringRef features) {
    return is_x86 && machine_->getMCSubtargetInfo()->checkFeatures(features);
  };
  if (has("+avx512f,+avx512bw,+avx512dq,+avx512vl"))
    simd_ = {.register_bits = 512,
             .registers = 32,
             .has_mask_registers = true,
             .has_masked_words = true,
             .has_gathers = true,
             .has_permutes = true,
             .has_ternary_logic = true};
  else if (has("+avx2,+fma"))
    simd_ = {.register_bits = 256, .has_masked_words = true, .has_gathers = has("+fast-gather"), .has_permutes = true};
  else if (builder.getTargetTriple().isAArch64())
    simd_.registers = 32;
  simd_.has_fma = has("+fma") || builder.getTargetTriple().isAArch64();

  llvm::MCContext* unused = nullptr;
  if (machine_->addPassesToEmitMC(code_generator_, unused, object_stream_))
    throw Error("LLVM cannot generate code for this processor");
}

void Host::adopt(llvm::Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    function.setDSOLocal(!function.isDeclaration());
    for (const char* name : {"target-cpu", "target-features", "min-legal-vector-width", "frame-pointer"})
      function.removeFnAttr(name);
    function.addFnAttr("prefer-vector-width", std::to_string(simd_.register_bits));
    function.setDoesNotThrow();
  }
}

std::string Host::emit_object(llvm::Module& module) {
  object_.clear();
  code_generator_.run(module);
  return std::string(object_);
}

void with_host(SimdLimit limit, llvm::function_ref<void(Host&)> work) {
  static std::mutex mutex;  // Guards `idle`.
  static std::multimap<SimdLimit, Host*> idle;
  std::unique_lock lock(mutex);
  const auto found = idle.extract(limit);
  lock.unlock();
  // One that an exception has passed through is in no state to be used or destroyed.
  Host* host = found ? found.mapped() : new Host(limit);
  work(*host);
  lock.lock();
  idle.emplace(limit, host);
}

const std::string& host_identity() {
  static const std::string identity = [] {
    auto builder = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
    return builder.getCPU() + " " + builder.getFeatures().getString();
  }();
  return identity;
}

}  // namespace heddle::compiler
