// heddle-conformance: runs the tests on the first device of the first platform, and prints a table by area.
// It takes GoogleTest's options: --gtest_filter=Buffers.* picks tests, --gtest_output=xml:FILE writes JUnit.
#include <fmt/format.h>

#include <map>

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
  void OnTestProgramStart(const testing::UnitTest& /*tests*/) override try {
    title_ = fmt::format("{}: {}", info_text(clGetPlatformInfo, platform(), CL_PLATFORM_NAME),
                         info_text(clGetDeviceInfo, device(), CL_DEVICE_NAME));
  } catch (const std::exception& error) {
    fmt::print(stderr, "heddle-conformance: {}; OCL_ICD_VENDORS names the folder of platforms\n", error.what());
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
  }

 private:
  std::string title_;
};

}  // namespace
}  // namespace heddle::conformance

int main(int count, char** arguments) {
  testing::InitGoogleMock(&count, arguments);
  // A test's child process is then a fresh one, which has made no OpenCL call.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::UnitTest::GetInstance()->listeners().Append(new heddle::conformance::AreaTable);
  return RUN_ALL_TESTS();
}
