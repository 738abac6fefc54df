// Builds and runs kernels through the compiler alone, on the calling thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/compiler.h"
#include "support/temporary_folder.h"

namespace heddle::compiler {

// Throws Error with the build log.
std::shared_ptr<Executable> build(std::string_view source, const Configuration& configuration = {},
                                  std::string_view options = "");

struct Range {
  Extent global{1, 1, 1};
  Extent local{1, 1, 1};
  Extent offset{};
};

using Words = std::vector<std::uint32_t>;
using Argument = std::variant<Words*, std::span<std::uint32_t>, std::uint32_t>;

// Of the program's first kernel. Two of its buffers are the same, or do not overlap.
class TestLaunch {
 public:
  TestLaunch(Executable& program, const Range& range, const std::vector<Argument>& arguments);

  std::span<const std::byte> block() const { return std::as_bytes(std::span(block_)); }
  CpuCode code() const { return program_.cpu_code(KernelId(0), block()); }
  // A few parts at a time. Fails the test if the code writes past its scratch memory.
  void run(const CpuCode& code) const;

 private:
  struct alignas(max_alignment) Line {
    std::array<std::byte, max_alignment> bytes;
  };
  static std::vector<Line> memory(std::size_t bytes);

  Executable& program_;
  std::vector<Line> block_;
};

void run(Executable& program, const Range& range, const std::vector<Argument>& arguments);

// A folder for Configuration::dump_folder, which shows what the compiler did.
class Dumps {
 public:
  std::string path() const { return folder_.path(); }
  // Of the files whose names end so.
  std::size_t count(std::string_view ending) const { return files(ending).size(); }
  std::string text(std::string_view ending) const;

 private:
  std::vector<std::filesystem::path> files(std::string_view ending) const;

  TemporaryFolder folder_;
};

// For what happens in the background. Returns false only after far longer than any build takes.
bool eventually(const std::function<bool()>& has_happened);

}  // namespace heddle::compiler
