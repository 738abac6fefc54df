#include "compiler/builtins/archive.h"

#include <algorithm>
#include <span>

#include "compiler/builtins/archive_format.h"

asm(".pushsection .rodata.heddle_builtins, \"a\"\n"
    ".balign 8\n"
    "heddle_builtins:\n"
    ".incbin \"" HEDDLE_BUILTINS_ARCHIVE
    "\"\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char heddle_builtins[];

namespace heddle::compiler {
namespace {

std::string_view contents(archive::Bytes bytes) { return {heddle_builtins + bytes.offset, bytes.size}; }

std::span<const archive::Symbol> symbols() {
  const auto* count = reinterpret_cast<const archive::SymbolCount*>(heddle_builtins);
  return {reinterpret_cast<const archive::Symbol*>(count + 1), *count};
}

}  // namespace

std::optional<std::string_view> piece_defining(std::string_view symbol, Target target) {
  const std::span<const archive::Symbol> all = symbols();
  const auto found =
      std::ranges::lower_bound(all, symbol, {}, [](const archive::Symbol& entry) { return contents(entry.name); });
  if (found == all.end() || contents(found->name) != symbol) return std::nullopt;
  const archive::Bytes piece = target == Target::cpu ? found->cpu_piece : found->gpu_piece;
  if (piece.size == 0) return std::nullopt;
  return contents(piece);
}

}  // namespace heddle::compiler
