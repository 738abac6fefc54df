#include "runtime/models/models.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "runtime/models/model_file.h"

namespace heddle::runtime {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr NodeId gpu{1};
constexpr NodeId like_gpu{2};
constexpr Size thousand{.amount = 1000};
const std::vector<std::string> processors{"A CPU", "A GPU", "A GPU"};

TEST(Timings, ShrugOffSpikesButFollowALastingChange) {
  const auto timings = Models(processors).timings("work");
  for (const auto time : {1ms, 90ms, 1ms, 1ms, 70ms}) {
    timings->observe(gpu, thousand, time);
    EXPECT_EQ(timings->expected(like_gpu, thousand), 1ms);
  }
  for (int run = 0; run < 2; ++run) timings->observe(gpu, thousand, 5ms);
  EXPECT_EQ(timings->expected(gpu, thousand), 5ms);
  EXPECT_EQ(timings->expected(host_node, thousand), std::nullopt);
}

TEST(Timings, ASpikeInTheOnlyRunDoesNotShutANodeOutForGood) {
  const auto timings = Models(processors).timings("work");
  timings->observe(gpu, thousand, 100ms);
  timings->observe(host_node, thousand, 4s);
  EXPECT_EQ(timings->expected(gpu, thousand), 100ms);
  timings->observe(host_node, thousand, 4s);
  EXPECT_EQ(timings->expected(gpu, thousand), std::nullopt);
  timings->observe(gpu, thousand, 1ms);
  EXPECT_EQ(timings->expected(gpu, thousand), 1ms);
}

TEST(Timings, OtherAmountsAndShapesAreJudgedFromThoseSeen) {
  const auto timings = Models(processors).timings("work");
  timings->observe(gpu, thousand, 10us);
  EXPECT_EQ(timings->expected(gpu, {.amount = 100'000}), std::nullopt);
  timings->observe(gpu, {.amount = 101'000}, 110us);
  EXPECT_EQ(timings->expected(gpu, {.amount = 51'000}), 60us);

  timings->observe(host_node, thousand, 1ms);
  timings->observe(gpu, {.shape = 7, .amount = 1000}, 30us);
  EXPECT_EQ(timings->expected(host_node, {.shape = 7, .amount = 1000}), 3ms);
}

class ModelFile : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  void write(const std::string& text) const {
    fs::create_directories(folder);
    fs::permissions(folder, fs::perms::owner_all);
    std::ofstream(file) << text;
  }
  void learn(const std::vector<std::string>& machine, const std::string& work, Duration time) const {
    Models models(machine);
    models.recall(read_models(file));
    models.timings(work)->observe(gpu, thousand, time);
    save_models(file, models.learned());
  }
  std::optional<Duration> recalled(const std::string& work, Size size = thousand) const {
    Models models(processors);
    models.recall(read_models(file));
    return models.timings(work)->expected(gpu, size);
  }

  const fs::path folder = fs::temp_directory_path() / fmt::format("heddle models {}", getpid());
  const fs::path file = folder / "models.json";
};

TEST_F(ModelFile, KeepsWhatEachRunAndEachMachineLearned) {
  const std::string awkward = "a \"name\"\n\\ {";
  learn(processors, awkward, 1ms);
  learn({"A CPU", "Another GPU"}, awkward, 2ms);
  learn(processors, "other", 3ms);
  EXPECT_EQ(recalled(awkward), 1ms);
  EXPECT_EQ(recalled("other"), 3ms);
  EXPECT_EQ(read_models(file).size(), 3);
}

// This text must be read by every later release.
TEST_F(ModelFile, VersionOneIsReadEvenAfterAnEditorHasSavedIt) {
  write(
      "\xEF\xBB\xBF{\"version\": 1, \"timings\": [\r\n"
      R"({"work": "w", "processor": "A GPU", "shape": 18446744073709551615, "amount": 1000, "rates": [2, 90, 2.5]})"
      "]}\r\n");
  EXPECT_EQ(recalled("w", {~std::uint64_t{0}, 1000}), 2500ns);
}

TEST_F(ModelFile, ADamagedOneIsReplacedAndALaterOneIsLeftAlone) {
  const std::string entry = R"({"version": 1, "timings": [{"work": "w", "processor": "A GPU", "shape": 0, )";
  for (const std::string& damaged :
       {std::string(), entry, std::string(100'000, '['), entry + R"("amount": 0, "rates": [1]}]})",
        entry + R"("amount": 1, "rates": []}]})", entry + R"("amount": 1, "rates": [1, 1, 1, 1, 1, 1]}]})"}) {
    write(damaged);
    EXPECT_EQ(recalled("w"), std::nullopt);
    learn(processors, "w", 1ms);
    EXPECT_EQ(recalled("w"), 1ms);
  }
  const std::string later = R"({"version": 2})";
  write(later);
  learn(processors, "w", 1ms);
  EXPECT_EQ(fs::file_size(file), later.size());
}

// The limit on a file's size lets part of a write through. Then it kills the process, or else fails the rest.
TEST_F(ModelFile, AWriteThatIsCutShortLeavesWhatWasThere) {
  learn(processors, "old", 1ms);
  const auto learn_within = [&](rlim_t bytes, sighandler_t past_it) {
    const rlimit size{bytes, bytes};
    const rlimit no_core{};
    setrlimit(RLIMIT_FSIZE, &size);
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGXFSZ, past_it);
    learn(processors, "new", 2ms);
    std::_Exit(0);
  };
  EXPECT_EXIT(learn_within(fs::file_size(file), SIG_IGN), testing::ExitedWithCode(0), "");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EXIT(learn_within(fs::file_size(file), SIG_DFL), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
  EXPECT_EQ(recalled("old"), 1ms);
  EXPECT_EQ(recalled("new"), std::nullopt);
  learn(processors, "new", 3ms);
  EXPECT_EQ(recalled("new"), 3ms);
}

}  // namespace
}  // namespace heddle::runtime
