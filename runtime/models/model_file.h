// The file that keeps performance models between runs.
//
// It is models.json in the cache's folder, read at the start and written at a normal exit:
//
//   {"version": 1,
//    "timings": [{"work": "...", "processor": "...", "shape": 0, "amount": 1048576, "rates": [0.21, 0.2]}]}
//
// The rates are nanoseconds for each work-item or byte, oldest first. On the CPU they are those of one core.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "runtime/models/models.h"

namespace heddle::runtime {

// A file that is absent, damaged, from a later release or in a folder that others may write gives no records, and a
// warning unless it is absent.
std::vector<Models::Record> read_models(const std::filesystem::path& file);

// Adds the records to the file, in place of those for the same work and processor. It is written whole and renamed, so
// of two processes that save at once, one wins. A later release's file is left alone. A failure gives a warning.
void save_models(const std::filesystem::path& file, std::span<const Models::Record> records) noexcept;

}  // namespace heddle::runtime
