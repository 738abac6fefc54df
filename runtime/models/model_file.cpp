#include "runtime/models/model_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "support/log.h"
#include "support/private_files.h"

namespace heddle::runtime {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using Records = std::vector<Models::Record>;

constexpr int version = 1;
// The file is read whole at the start of each run: this many take about 10 ms. The oldest go first.
constexpr std::size_t max_records = 4000;
constexpr std::uintmax_t max_file_bytes = 16 << 20;

Models::Record to_record(const json& entry) {
  Models::Record record{entry.at("work").get<std::string>(),
                        entry.at("processor").get<std::string>(),
                        {entry.at("shape").get<std::uint64_t>(), entry.at("amount").get<double>()},
                        entry.at("rates").get<std::vector<double>>()};
  const auto is_sound = [](double value) { return value > 1e-30 && value < 1e30; };
  if (record.rates.empty() || record.rates.size() > Timings::max_rates || !is_sound(record.size.amount) ||
      !std::ranges::all_of(record.rates, is_sound))
    throw std::runtime_error(fmt::format("the times of '{}' are out of range", record.work));
  return record;
}

// Nothing if it is from a later release.
std::optional<Records> read_if_known(const fs::path& file) {
  Records records;
  try {
    if (!is_private_folder(file.parent_path()) || !fs::exists(file)) return records;
    if (fs::file_size(file) > max_file_bytes) throw std::runtime_error("it is over 16 MiB");
    const json contents = json::parse(std::ifstream(file));
    if (contents.at("version").get<int>() > version) {
      warn(fmt::format("{} is from a later release of Heddle, and is not used", file.string()));
      return std::nullopt;
    }
    for (const json& entry : contents.at("timings")) records.push_back(to_record(entry));
  } catch (const std::exception& error) {
    warn(fmt::format("{} cannot be read, so times will be learned afresh: {}", file.string(), error.what()));
    records.clear();
  }
  return records;
}

void write_whole(const fs::path& file, std::span<const Models::Record> records) {
  json timings = json::array();
  for (const auto& [work, processor, size, rates] : records)
    timings.push_back(
        {{"work", work}, {"processor", processor}, {"shape", size.shape}, {"amount", size.amount}, {"rates", rates}});
  const json contents{{"version", version}, {"timings", std::move(timings)}};

  if (!make_private_folder(file.parent_path())) throw std::runtime_error("there is no private folder for them");
  const fs::path draft = fmt::format("{}.{}", file.string(), getpid());
  std::ofstream stream(draft);
  stream << contents.dump(-1, ' ', false, json::error_handler_t::replace) << '\n';
  stream.close();
  if (stream) return fs::rename(draft, file);
  fs::remove(draft);
  throw std::runtime_error("it cannot be written");
}

}  // namespace

Records read_models(const fs::path& file) { return read_if_known(file).value_or(Records{}); }

void save_models(const fs::path& file, std::span<const Models::Record> records) noexcept {
  try {
    std::optional<Records> all = records.empty() ? std::nullopt : read_if_known(file);
    if (!all) return;
    std::set<std::pair<std::string_view, std::string_view>> replaced;
    for (const Models::Record& record : records) replaced.emplace(record.work, record.processor);
    std::erase_if(*all, [&](const Models::Record& old) { return replaced.contains({old.work, old.processor}); });
    all->insert(all->end(), records.begin(), records.end());
    write_whole(file, std::span(*all).last(std::min(all->size(), max_records)));
  } catch (const std::exception& error) {
    warn(std::string("the performance models are not saved: ") + error.what());
  }
}

}  // namespace heddle::runtime
