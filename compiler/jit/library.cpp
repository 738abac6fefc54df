#include "compiler/jit/library.h"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <atomic>

#include "compiler/builtins/host_functions.h"
#include "compiler/check/debug_loader.h"
#include "compiler/check/monitor.h"
#include "compiler/footprint/watch.h"
#include "compiler/ir/context.h"
#include "compiler/jit/host.h"
#include "support/memory_reserve.h"

namespace heddle::compiler {
namespace {

namespace orc = llvm::orc;

// Also finds what LLVM calls for an instruction that the processor lacks. Asked from this library, dlsym looks in its
// own dependencies, libm and libgcc_s, even if the program links neither.
class HostFunctions final : public orc::DefinitionGenerator {
  llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library, orc::JITDylibLookupFlags,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      std::optional<std::uintptr_t> address = host_function_address(*name);
      if (!address) address = footprint::reporter_address(*name);
      if (!address) address = checking::monitor_address(*name);
      if (!address) address = reinterpret_cast<std::uintptr_t>(dlsym(RTLD_DEFAULT, (*name).str().c_str()));
      if (*address != 0) found[name] = {orc::ExecutorAddr(*address), llvm::JITSymbolFlags::Exported};
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }
};

// What the session reported, on this thread, about a lookup that is about to fail.
thread_local char last_report[512];

orc::LLJIT& session() {
  static orc::LLJIT* const jit = [] {
    initialise_native_target();
    orc::LLJIT* made = checked(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create()).release();
    made->getExecutionSession().setErrorReporter([](llvm::Error error) {
      std::snprintf(last_report, sizeof last_report, "%s", llvm::toString(std::move(error)).c_str());
    });
    return made;
  }();
  return *jit;
}

std::string new_name() {
  static std::atomic<std::uint64_t> count = 0;
  return std::to_string(count++);
}

}  // namespace

JitLibrary::JitLibrary() : library_(session().getExecutionSession().createBareJITDylib(new_name())) {
  library_.addGenerator(std::make_unique<HostFunctions>());
}

JitLibrary::~JitLibrary() {
  try {
    require_memory_reserve();
    llvm::consumeError(library_.getExecutionSession().removeJITDylib(library_));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): unloading takes memory, so the code stays.
  }
}

void JitLibrary::add(llvm::StringRef object) {
  if (checking::load_if_debuggable(library_, object)) return;
  check(session().addObjectFile(library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

void JitLibrary::define(llvm::StringRef symbol, const void* address) {
  check(library_.define(orc::absoluteSymbols(
      {{session().mangleAndIntern(symbol), {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported}}})));
}

std::uintptr_t JitLibrary::address_of(llvm::StringRef symbol) {
  last_report[0] = '\0';
  llvm::Expected<orc::ExecutorAddr> address = session().lookup(library_, symbol);
  if (!address) throw Error(llvm::toString(address.takeError()) + " " + last_report);
  return address->getValue();
}

}  // namespace heddle::compiler
