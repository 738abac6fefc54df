#include "compiler/frontend/compile.h"

#include <fmt/format.h>

#include "compiler/cache/disk_cache.h"
#include "compiler/frontend/clang.h"
#include "compiler/frontend/files_seen.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/options.h"
#include "compiler/frontend/units.h"
#include "compiler/ir/context.h"
#include "compiler/ir/passes.h"

namespace heddle::compiler {
namespace {

// After these, an entry has a path and its fingerprint for each file that was looked for.
enum Field : std::size_t { bitcode_field, log_field, first_path_field };

bool files_are_unchanged(const DiskCache::Fields& entry) {
  const auto files = llvm::makeIntrusiveRefCnt<FilesSeen>();
  for (std::size_t i = first_path_field; i + 1 < entry.size(); i += 2)
    if (files->fingerprint(entry[i]) != entry[i + 1]) return false;
  return true;
}

void require_within_limit(std::string_view text, std::string_view what) {
  if (text.size() > most_source_bytes)
    throw Error(fmt::format("there are {} bytes in {}, and the limit is {}", text.size(), what, most_source_bytes));
}

}  // namespace

std::optional<Unit> compile_source(std::string_view source, std::string_view options, std::span<const Header> headers,
                                   const Configuration& configuration, std::string& log) {
  require_within_limit(source, "the source");
  require_within_limit(options, "the options");
  for (const Header& header : headers) require_within_limit(header.text, header.name);

  const DiskCache cache = cache_of(configuration);
  std::vector<std::string> arguments = clang_arguments(options);
  const bool is_for_debugger = asks_for_debugging(options);
  if (is_for_debugger || configuration.checks_kernels)
    arguments.insert(arguments.end(),
                     {"-debug-info-kind=line-tables-only", "-dwarf-version=4", "-fdebug-compilation-dir=."});
  if (is_for_debugger) {
    arguments.insert(arguments.end(), {"-dwarf-debug-flags", debug_option});
    if (const std::optional<std::string> file = cache.keep_source(source))
      arguments.push_back("-fdebug-prefix-map=<source>=" + *file);
  }

  CacheKey key;
  key.add("source").add(source).add(options);
  for (const std::string& argument : arguments) key.add(argument);
  for (const Header& header : headers) key.add(header.name).add(header.text);
  if (auto entry = cache.find(key); entry && files_are_unchanged(*entry)) {
    log = std::move(entry->at(log_field));
    return Unit{std::move(entry->at(bitcode_field))};
  }

  Context context;
  const auto files = llvm::makeIntrusiveRefCnt<FilesSeen>();
  const auto module = run_clang(context.llvm(), source, arguments, headers, files, log);
  if (!module) return std::nullopt;
  llvm::for_each(*module, verify);
  Unit unit = write_unit(*module);

  if (uses_the_clock(source) || uses_the_clock(options) || files->some_use_the_clock() ||
      llvm::any_of(headers, [](const Header& header) { return uses_the_clock(header.text); }))
    return unit;
  DiskCache::Fields entry = {unit.bitcode, log};
  for (const auto& [path, fingerprint] : files->fingerprints()) entry.insert(entry.end(), {path, fingerprint});
  cache.store(key, entry);
  return unit;
}

}  // namespace heddle::compiler
