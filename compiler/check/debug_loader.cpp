#include "compiler/check/debug_loader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/Object/ELFObjectFile.h>
#include <unistd.h>

#include "compiler/ir/context.h"
#include "support/private_files.h"

namespace heddle::compiler::checking {
namespace {

namespace orc = llvm::orc;

// perf names code that belongs to no file from /tmp/perf-PID.map, a line of "START SIZE NAME" for each function.
class PerfMap final : public llvm::JITEventListener {
  void notifyObjectLoaded(ObjectKey, const llvm::object::ObjectFile& object,
                          const llvm::RuntimeDyld::LoadedObjectInfo& loaded) override {
    std::string lines;
    for (const llvm::object::ELFSymbolRef symbol : llvm::cast<llvm::object::ELFObjectFileBase>(object).symbols())
      if (symbol.getELFType() == llvm::ELF::STT_FUNC)
        lines += fmt::format("{:x} {:x} {}\n",
                             loaded.getSectionLoadAddress(*checked(symbol.getSection())) + checked(symbol.getValue()),
                             symbol.getSize(), checked(symbol.getName()).str());
    const int file = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                          O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) return;
    if (is_private(file)) std::ignore = write(file, lines.data(), lines.size());
    close(file);
  }
};

// RuntimeDyld, as its listener also tells gdb when code is unloaded, which JITLink's does not.
orc::ObjectLayer& layer(orc::ExecutionSession& session) {
  static orc::ObjectLayer* const shared = [&] {
    auto* made = new orc::RTDyldObjectLinkingLayer(session, [](const llvm::MemoryBuffer&) {
      return std::make_unique<llvm::SectionMemoryManager>(nullptr, /*ReserveAlloc=*/true);
    });
    made->setProcessAllSections(true);
    made->registerJITEventListener(*llvm::JITEventListener::createGDBRegistrationListener());
    made->registerJITEventListener(*new PerfMap);
    return made;
  }();
  return *shared;
}

}  // namespace

bool load_if_debuggable(orc::JITDylib& library, llvm::StringRef object) {
  const auto file = checked(llvm::object::ObjectFile::createELFObjectFile({object, ""}));
  const auto has_lines = [](const llvm::object::SectionRef& section) {
    return checked(section.getName()) == ".debug_line";
  };
  if (llvm::none_of(file->sections(), has_lines)) return false;
  check(layer(library.getExecutionSession()).add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return true;
}

}  // namespace heddle::compiler::checking
