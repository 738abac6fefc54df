#include "runtime/models/models.h"

#include <algorithm>

namespace heddle::runtime {

Models::Models(std::span<const std::string> processors) {
  for (const std::string& name : processors) {
    auto kind = std::find(kind_names_.begin(), kind_names_.end(), name);
    if (kind == kind_names_.end()) kind = kind_names_.insert(kind, name);
    kind_of_node_.emplace_back(static_cast<std::uint32_t>(kind - kind_names_.begin()));
  }
}

std::shared_ptr<Timings> Models::timings(std::string_view work) {
  if (kind_of_node_.size() == 1) return std::make_shared<Timings>(kind_of_node_);
  const std::scoped_lock lock(mutex_);
  if (works_.size() >= forget_at_) forget_oldest();
  auto found = works_.find(work);
  if (found == works_.end()) found = works_.emplace(work, Entry{std::make_shared<Timings>(kind_of_node_)}).first;
  found->second.last_use = ++uses_;
  return found->second.timings;
}

void Models::forget_oldest() {
  std::erase_if(works_, [&](const auto& work) {
    return work.second.timings.use_count() == 1 && work.second.last_use + max_works <= uses_;
  });
  forget_at_ = works_.size() + max_works;
}

void Models::recall(std::span<const Record> records) {
  std::map<std::string_view, std::vector<Timings::Series>> recalled;
  for (const Record& record : records) {
    const auto kind = std::ranges::find(kind_names_, record.processor);
    if (kind == kind_names_.end()) continue;
    std::vector<Timings::Series>& series = recalled[record.work];
    if (series.size() == Timings::max_series) continue;
    series.push_back({KindId(static_cast<std::uint32_t>(kind - kind_names_.begin())),
                      record.size,
                      {record.rates.begin(), record.rates.end()}});
  }
  for (auto& [work, series] : recalled)
    works_.emplace(work, Entry{std::make_shared<Timings>(kind_of_node_, std::move(series))});
}

std::vector<Models::Record> Models::learned() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::uint64_t, const decltype(works_)::value_type*> by_use;
  for (const auto& work : works_)
    if (work.second.last_use != 0) by_use.emplace(work.second.last_use, &work);
  std::vector<Record> records;
  for (const auto& [use, work] : by_use)
    for (const Timings::Series& series : work->second.timings->learned())
      records.push_back(
          {work->first, kind_names_[series.kind.index()], series.size, {series.rates.begin(), series.rates.end()}});
  return records;
}

}  // namespace heddle::runtime
