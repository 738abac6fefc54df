#include "compiler/frontend/compile.h"

#include <fmt/format.h>

#include "compiler/cache/disk_cache.h"
#include "compiler/frontend/clang.h"
#include "compiler/frontend/empty_assembly.h"
#include "compiler/frontend/files_seen.h"
#include "compiler/frontend/limits.h"
#include "compiler/frontend/module_limits.h"
#include "compiler/frontend/options.h"
#include "compiler/ir/large_stack.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/units.h"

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

// All that the compiler's thread uses, since the caller may stop waiting for it.
struct Job {
  Source source;
  std::string options;  // As given.
  Configuration configuration;
  Budget budget;
  std::string log;
  std::optional<Unit> unit;
};

void add_line_tables(Source& source, const Configuration& configuration, const DiskCache& cache) {
  std::vector<std::string>& arguments = source.options.clang_arguments;
  if (source.options.is_for_debugger || configuration.checks_kernels)
    arguments.insert(arguments.end(),
                     {"-debug-info-kind=line-tables-only", "-dwarf-version=4", "-fdebug-compilation-dir=."});
  if (source.options.is_for_debugger) {
    arguments.insert(arguments.end(), {"-dwarf-debug-flags", debug_option});
    if (const std::optional<std::string> file = cache.keep_source(source.text))
      arguments.push_back("-fdebug-prefix-map=<source>=" + *file);
  }
}

// With no -cl-std the language is OpenCL C 1.2. Some platforms take what later versions have too, and so a source that
// is not valid 1.2 is tried as 3.0. If it is neither, the log is that of the version with fewer errors.
Translation translate(Job& job, const llvm::IntrusiveRefCntPtr<FilesSeen>& files) {
  Translation first = run_clang(job.source, files, job.budget, job.log);
  if (first.module || job.source.options.names_version) return first;
  std::vector<std::string>& arguments = job.source.options.clang_arguments;
  arguments.insert(arguments.begin(), {"-cl-std=CL3.0", "-cl-uniform-work-group-size"});
  std::string first_log =
      std::exchange(job.log, "note: compiled as with -cl-std=CL3.0, since the source is not valid OpenCL C 1.2\n");
  Translation second = run_clang(job.source, files, job.budget, job.log);
  if (!second.module && second.errors >= first.errors) job.log = std::move(first_log);
  return second;
}

std::optional<Unit> find_or_compile(Job& job) {
  const DiskCache cache = cache_of(job.configuration);
  const Source& source = job.source;
  add_line_tables(job.source, job.configuration, cache);

  CacheKey key;
  key.add("source").add(source.text).add(job.options);
  for (const std::string& argument : source.options.clang_arguments) key.add(argument);
  for (const Header& header : source.headers) key.add(header.name).add(header.text);
  if (auto entry = cache.find(key); entry && files_are_unchanged(*entry)) {
    job.log = std::move(entry->at(log_field));
    return Unit{std::move(entry->at(bitcode_field))};
  }

  job.budget.add_for_source(job.options.size());
  const auto files = llvm::makeIntrusiveRefCnt<FilesSeen>();
  const Translation translation = translate(job, files);
  if (!translation.module) return std::nullopt;
  check_module_limits(*translation.module, job.budget.source_bytes());
  run_pass("remove_empty_assembly", remove_empty_assembly, *translation.module);
  note_gpu_options(*translation.module, source.options.gpu);
  llvm::for_each(*translation.module, verify);
  Unit unit = write_unit(*translation.module);

  if (uses_the_clock(source.text) || uses_the_clock(job.options) || files->some_use_the_clock() ||
      llvm::any_of(source.headers, [](const Header& header) { return uses_the_clock(header.text); }))
    return unit;
  DiskCache::Fields entry = {unit.bitcode, job.log};
  for (const auto& [path, fingerprint] : files->fingerprints()) entry.insert(entry.end(), {path, fingerprint});
  cache.store(key, entry);
  return unit;
}

}  // namespace

std::optional<Unit> compile_source(std::string_view source, std::string_view options, std::span<const Header> headers,
                                   const Configuration& configuration, std::string& log) {
  require_within_limit(source, "the source");
  require_within_limit(options, "the options");
  for (const Header& header : headers) require_within_limit(header.text, header.name);

  const auto job =
      std::make_shared<Job>(Source{std::string(source), {headers.begin(), headers.end()}, parse_build_options(options)},
                            std::string(options), configuration);
  bool has_ended = false;
  try {
    has_ended = run_on_large_stack_while([job] { job->unit = find_or_compile(*job); },
                                         [&](auto used) { return job->budget.is_worth_waiting(used); });
  } catch (...) {
    log = std::move(job->log);
    throw;
  }
  if (!has_ended) throw job->budget.time_error();
  log = std::move(job->log);
  return std::move(job->unit);
}

}  // namespace heddle::compiler
