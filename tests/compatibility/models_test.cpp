// The performance models that an earlier release saved are read, recalled and saved again with nothing lost.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

#include "runtime/models/model_file.h"
#include "support/temporary_folder.h"

namespace heddle::runtime {
namespace {

using Records = std::vector<Models::Record>;

const std::string cpu = "AMD EPYC";
const std::string gpu = "Stand-in GPU";
const std::string program = "834793ab464baf817f9dafe4880f875e3fb2ec77";
constexpr std::uint64_t few = 7590328731488684223;  // The shapes of its two sizes of launch.
constexpr std::uint64_t many = 11609134725918960255U;

const Records in_the_file{
    {program + " look_up", gpu, {few, 256}, {4575.26171875, 4497.01953125, 4426.09375, 4971.7109375, 4656.59375}},
    {program + " look_up",
     gpu,
     {many, 16384},
     {140.8515625, 135.57879638671875, 142.85101318359375, 188.982421875, 187.6737060546875}},
    {program + " look_up", cpu, {many, 16384}, {7.642578125, 2.55255126953125, 1.630859375}},
    {program + " compute", gpu, {few, 256}, {7344.00390625, 7416.1796875, 7188.92578125, 8546.37890625, 7215.01953125}},
    {program + " compute", cpu, {few, 256}, {56.41015625}},
    {program + " compute",
     gpu,
     {many, 16384},
     {589.8677978515625, 325.77215576171875, 751.6963500976562, 453.30120849609375, 493.543701171875}},
    {program + " compute", cpu, {many, 16384}, {4.4169921875, 4.4432373046875, 3.5740966796875}},
    {"link from the host", gpu, {0, 3072}, {30.931640625, 18.014973958333332, 30.018880208333332, 31.697591145833332}},
    {"link from the host", gpu, {0, 65536}, {0.943634033203125}},
    {"link from the host", gpu, {0, 16}, {3270.5, 3518.375, 3621.0625, 3286.8125, 6488.4375}},
    {"link from the host", gpu, {0, 262144}, {0.2674293518066406}},
    {"link to the host", gpu, {0, 1024}, {339.12890625, 77.5087890625, 44.1181640625, 70.6328125, 106.10546875}},
    {"link to the host", gpu, {0, 16}, {4767.125}},
    {"link to the host", gpu, {0, 65536}, {0.9133758544921875, 1.0111846923828125, 0.92376708984375}},
};

auto fields(const Records& records) {
  std::vector<std::tuple<std::string, std::string, std::uint64_t, double, std::vector<double>>> all;
  for (const Models::Record& record : records)
    all.emplace_back(record.work, record.processor, record.size.shape, record.size.amount, record.rates);
  return all;
}

// A copy, since models are read only from a private folder.
class SavedModels : public testing::Test {
 protected:
  SavedModels() { std::filesystem::copy_file(HEDDLE_SAVED_FILES "/models.json", file); }

  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "models.json";
};

TEST_F(SavedModels, AreAllReadAndRecalled) {
  const Records read = read_models(file);
  EXPECT_EQ(fields(read), fields(in_the_file));
  Models models(std::vector{cpu, gpu});
  models.recall(read);
  for (const Models::Record& record : in_the_file) models.timings(record.work);
  EXPECT_THAT(fields(models.learned()), testing::UnorderedElementsAreArray(fields(in_the_file)));
}

TEST_F(SavedModels, AreKeptWhenThisReleaseAddsItsOwn) {
  Records all = in_the_file;
  all.push_back({"new work", gpu, {0, 1}, {2}});
  save_models(file, std::span(all).last(1));
  EXPECT_EQ(fields(read_models(file)), fields(all));
}

}  // namespace
}  // namespace heddle::runtime
