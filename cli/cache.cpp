// heddle cache: what Heddle keeps on disk.
#include <filesystem>
#include <set>

#include "cli/commands.h"
#include "cli/report.h"
#include "runtime/models/model_file.h"
#include "support/private_files.h"
#include "support/settings.h"

namespace heddle::cli {

int cache(bool clear, bool json) {
  namespace fs = std::filesystem;
  const fs::path folder = settings().cache_folder;
  if (folder.empty()) throw std::runtime_error("there is no cache: HEDDLE_CACHE is 0, or HOME is not set");
  const bool exists = fs::exists(folder);

  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  for (const fs::directory_entry& entry : exists ? fs::directory_iterator(folder) : fs::directory_iterator()) {
    const std::string name = entry.path().filename();
    // The folder may be a link to one that holds more.
    if (clear && (name.starts_with("llvmcache") || name.starts_with("models.json"))) fs::remove(entry);
    std::error_code gone;
    const std::uintmax_t size = fs::file_size(entry, gone);
    if (gone || !name.starts_with("llvmcache-")) continue;
    ++entries;
    bytes += size;
  }
  std::map<std::string, std::set<std::string>> works;
  for (const runtime::Models::Record& record : runtime::read_models(folder / "models.json"))
    works[record.processor].insert(record.work);
  Json models = Json::object();
  for (const auto& [processor, timed] : works) models[processor] = timed.size();

  const bool is_used = !exists || is_private_folder(folder);
  if (json) {
    print_json(
        {{"folder", folder.string()}, {"used", is_used}, {"entries", entries}, {"bytes", bytes}, {"models", models}});
    return 0;
  }
  fmt::print("{}{}\n  compiled code: {} entries, {}\n", folder.string(),
             is_used ? "" : " (not used, since another user can write it)", entries, size_text(bytes));
  for (const auto& [processor, timed] : works) fmt::print("  models: {} for {}\n", timed.size(), processor);
  if (works.empty()) fmt::print("  models: none; they are kept only where there is more than one worker\n");
  return 0;
}

}  // namespace heddle::cli
