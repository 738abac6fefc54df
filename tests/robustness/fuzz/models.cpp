#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "runtime/models/model_file.h"
#include "support/private_files.h"
#include "tests/robustness/fuzz/fuzz.h"

void heddle::fuzz(std::string_view input) {
  using namespace runtime;
  static const struct Folder {
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path = std::filesystem::temp_directory_path() / fmt::format("heddle-fuzz-{}", getpid());
  } folder;
  expect(make_private_folder(folder.path), "there is a folder for the file");
  const std::filesystem::path file = folder.path / "models.json";
  std::filesystem::remove(file);
  std::ofstream(file) << input;

  const std::vector<Models::Record> records = read_models(file);
  Models models(std::vector<std::string>{"cpu", "gpu"});
  models.recall(records);
  for (const Models::Record& record : records)
    for (const NodeId node : {NodeId(0), NodeId(1)})
      for (const double amount : {1.0, record.size.amount, 1e18})
        expect(
            models.timings(record.work)->expected(node, {record.size.shape, amount}).value_or(Duration{}) >= Duration{},
            "no expected time is negative");
  save_models(file, records);
  expect(read_models(file).size() == records.size(), "what was read can be saved and read again");
}
