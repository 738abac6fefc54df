#include "benchmark/runner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "benchmark/cores.h"
#include "benchmark/results.h"

namespace heddle::benchmark {
namespace {

// Its kernel `add` adds 1 to each byte, but 2 once it has been launched `right_launches` times. `clear` zeroes the
// first.
class TuningQueue final : public Queue {
 public:
  explicit TuningQueue(int right_launches) : right_launches_(right_launches) {}

  void write(const std::string&, std::span<const std::byte> contents) override {
    bytes_.assign(contents.begin(), contents.end());
  }
  std::function<void()> prepare(const Step& launch) override {
    if (launch.kernel == "clear") return [this] { bytes_.front() = {}; };
    return [this] {
      const int step = right_launches_-- > 0 ? 1 : 2;
      for (std::byte& byte : bytes_) byte = static_cast<std::byte>(std::to_integer<int>(byte) + step);
    };
  }
  std::function<void()> prepare_transfer(const Transfer& transfer, std::size_t, std::span<std::byte> host) override {
    return [=, this] { transfer.is_read ? read("", host) : write("", host); };
  }
  std::span<std::byte> pin(std::size_t bytes) override { return pinned_ = std::vector<std::byte>(bytes); }
  void finish() override {}
  void read(const std::string&, std::span<std::byte> contents) override { std::ranges::copy(bytes_, contents.begin()); }

 private:
  int right_launches_;
  std::vector<std::byte> bytes_;
  std::vector<std::byte> pinned_;
};

TEST(Measurement, HasTheResultsOfTheCodeThatWasTimed) {
  const Workload workload =
      parse_workload("//! buffer a uchar 4\n//! setup clear 1 - a\n//! launch add 4 - a\n//! check a");
  const auto measure_with = [&](int right_launches) {
    return measure(workload, {"", [=](const Workload&) { return std::make_unique<TuningQueue>(right_launches); }}, {});
  };
  const Measurement steady = measure_with(100);
  EXPECT_EQ(steady.first.at("a").front(), std::byte{1});
  EXPECT_TRUE(agree(steady.last, steady.first, workload));
  const Measurement mistuned = measure_with(2);
  EXPECT_EQ(mistuned.last.at("a").front(), std::byte{2});
  EXPECT_TRUE(agree(mistuned.first, steady.first, workload));
  EXPECT_FALSE(agree(mistuned, steady, workload));
}

Measurement measure_steadily(const std::string& source) {
  return measure(parse_workload(source), {"", [](const Workload&) { return std::make_unique<TuningQueue>(1000); }}, {});
}

TEST(Measurement, ChecksWhatWasMovedToHostMemory) {
  const Measurement measured = measure_steadily(
      "//! buffer a uchar 4\n//! host in uchar 4\n//! pinned out uchar 4\n"
      "//! write a in\n//! launch add 4 - a\n//! read a out\n//! check in\n//! check out");
  std::vector<std::byte> expected = measured.last.at("in");
  for (std::byte& byte : expected) byte = static_cast<std::byte>(std::to_integer<int>(byte) + 1);
  EXPECT_EQ(measured.last.at("out"), expected);
}

TEST(Measurement, LaunchesOneByOneWhatAPlatformCannotRecord) {
  const Measurement measured = measure_steadily(
      "//! buffer a uchar 4\n//! setup clear 1 - a\n//! launch add 4 - a\n//! replay 5\n//! repeat 3\n//! check a");
  EXPECT_EQ(measured.first.at("a").front(), std::byte{15});
}

TEST(Row, WithNoPeerIsWrongIfHeddlesResultsChange) {
  const Entry steady{1, true};
  const Entry changed{1, false};
  EXPECT_FALSE((Row{.entries = {steady}}.is_wrong()));
  EXPECT_TRUE((Row{.entries = {changed}}.is_wrong()));
  EXPECT_TRUE((Row{.entries = {changed, {.error = "it crashed"}}}.is_wrong()));
}

template <class T>
bool values_agree(const std::vector<T>& ours, const std::vector<T>& theirs, double share = 0) {
  return agree(std::as_bytes(std::span(ours)), std::as_bytes(std::span(theirs)),
               std::is_integral_v<T> ? Element::u32 : Element::f32, share);
}

TEST(Results, GiveACurveThatDoublesTheCoresUpToAllOfThem) {
  EXPECT_EQ(core_counts(1), (std::vector<std::uint32_t>{1}));
  EXPECT_EQ(core_counts(12), (std::vector<std::uint32_t>{1, 2, 4, 8, 12}));
  const auto row = [](double on_one, double on_two) {
    return Row{.entries = {{on_two, true}}, .by_cores = {{on_one, true}, {on_two, true}}};
  };
  Results results{.rows = {row(8, 4), row(9, 8)}, .cores = {1, 2}};
  EXPECT_DOUBLE_EQ(results.mean_over_one_core(1), 1.5);
  results.rows[1].by_cores[0].agrees = false;
  EXPECT_TRUE(std::isnan(results.mean_over_one_core(1)));
}

TEST(Results, AgreeOnlyWithinTheirTolerance) {
  EXPECT_TRUE(values_agree<float>({1000.5, 1000}, {1000, 1000}));
  EXPECT_FALSE(values_agree<float>({1002, 1000}, {1000, 1000}));
  EXPECT_FALSE(values_agree<unsigned>({10001, 10000}, {10000, 10000}));
  EXPECT_TRUE(values_agree<unsigned>({10001, 10000}, {10000, 10000}, 0.5));
  EXPECT_FALSE(values_agree<unsigned>({10001, 10001}, {10000, 10000}, 0.5));
}

TEST(Results, ThatAreNotFiniteMatchTheirLikeAndHideNoOthers) {
  EXPECT_FALSE(values_agree<float>({NAN, 1000}, {1000, 1000}));
  EXPECT_TRUE(values_agree<float>({NAN, INFINITY, 1000}, {NAN, INFINITY, 1000}));
  EXPECT_FALSE(values_agree<float>({INFINITY, 5}, {INFINITY, 1000}));
  EXPECT_FALSE(values_agree<float>({-INFINITY, 1000}, {INFINITY, 1000}));
}

}  // namespace
}  // namespace heddle::benchmark
