// The program behind `heddle conformance`: runs the tests on the first device of the first platform, and prints a table
// by area. It takes GoogleTest's options, and --json.
#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;

  void add(const testing::TestSuite& suite) {
    passed += suite.successful_test_count();
    failed += suite.failed_test_count();
    skipped += suite.skipped_test_count();
  }
  nlohmann::json json() const { return {{"passed", passed}, {"failed", failed}, {"skipped", skipped}}; }
  void print(std::string_view area) const { fmt::print("{:<24}{:>8}{:>8}{:>8}\n", area, passed, failed, skipped); }
};

// GoogleTest names a parameterised suite "Instance/Area", and a typed one "Area/0".
std::string area_of(const testing::TestSuite& suite) {
  std::string name = suite.name();
  if (suite.type_param()) name.erase(name.rfind('/'));
  return name.substr(name.rfind('/') + 1);
}

class AreaTable : public testing::EmptyTestEventListener {
 public:
  // With JSON, all else that is printed goes to standard error.
  explicit AreaTable(bool wants_json) : json_(wants_json ? fdopen(dup(STDOUT_FILENO), "w") : nullptr) {
    if (json_) dup2(STDERR_FILENO, STDOUT_FILENO);
  }

  void OnTestStart(const testing::TestInfo& /*test*/) override {
    if (isatty(STDERR_FILENO) != 0)
      fmt::print(stderr, "[{}/{}]\r", ++started_, testing::UnitTest::GetInstance()->test_to_run_count());
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Failed()) failures_.push_back(fmt::format("{}.{}", test.test_suite_name(), test.name()));
  }

  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override try {
    title_ = fmt::format("{}: {}", info_text(clGetPlatformInfo, platform(), CL_PLATFORM_NAME),
                         info_text(clGetDeviceInfo, device(), CL_DEVICE_NAME));
  } catch (const std::exception& error) {
    fmt::print(stderr, "heddle-conformance: {}; OCL_ICD_VENDORS=FOLDER/ names the platforms\n", error.what());
    std::exit(2);
  }

  void OnTestProgramEnd(const testing::UnitTest& tests) override {
    std::map<std::string, Tally> areas;
    Tally total;
    for (int i = 0; i < tests.total_test_suite_count(); ++i) {
      const testing::TestSuite& suite = *tests.GetTestSuite(i);
      if (!suite.should_run()) continue;
      areas[area_of(suite)].add(suite);
      total.add(suite);
    }
    fmt::print("\n{}\n{:<24}{:>8}{:>8}{:>8}\n", title_, "Area", "Passed", "Failed", "Skipped");
    for (const auto& [area, tally] : areas) tally.print(area);
    total.print("Total");
    if (!json_) return;
    nlohmann::json report{{"version", 1}, {"device", title_}, {"total", total.json()}, {"failures", failures_}};
    for (const auto& [area, tally] : areas) report["areas"][area] = tally.json();
    fmt::print(json_, "{}\n", report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
    std::fflush(json_);
  }

 private:
  std::FILE* json_;
  std::string title_;
  int started_ = 0;
  std::vector<std::string> failures_;
};

}  // namespace
}  // namespace heddle::conformance

int main(int count, char** arguments) {
  testing::InitGoogleMock(&count, arguments);
  // A test's child process is then a fresh one, which has made no OpenCL call.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const bool wants_json = count == 2 && std::string_view(arguments[1]) == "--json";
  testing::UnitTest::GetInstance()->listeners().Append(new heddle::conformance::AreaTable(wants_json));
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() != 0) return status;
  std::fputs("heddle-conformance: no test matches the filter\n", stderr);
  return 2;
}
