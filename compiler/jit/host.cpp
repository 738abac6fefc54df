#include "compiler/jit/host.h"

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>

#include "compiler/cpu/x86.h"
#include "compiler/ir/context.h"

namespace heddle::compiler {
namespace {

std::unique_ptr<llvm::TargetMachine> create_host_machine(SimdLimit limit) {
  initialise_native_target();
  auto builder = checked(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  if (builder.getTargetTriple().isX86()) x86::limit_features(builder.getFeatures(), limit);
  return checked(builder.createTargetMachine());
}

// This copy of LLVM is ours alone. Processors that run out of order gain nothing from a second scheduling, and the
// first takes quadratic time in a block with many accesses.
void set_code_generator_options() {
  for (const auto& [name, value] : {std::pair("disable-post-ra", "true"), std::pair("dag-maps-huge-region", "64")})
    if (llvm::cl::Option* option = llvm::cl::getRegisteredOptions().lookup(name)) option->addOccurrence(0, name, value);
}

}  // namespace

void initialise_native_target() {
  static std::once_flag done;
  std::call_once(done, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    set_code_generator_options();
  });
}

Host::Host(SimdLimit limit) : target_(create_host_machine(limit)) {
  llvm::MCContext* unused = nullptr;
  if (target_.machine()->addPassesToEmitMC(code_generator_, unused, object_stream_))
    throw Error("LLVM cannot generate code for this processor");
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
