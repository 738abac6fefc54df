#include "compiler/testing/runner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <set>
#include <thread>

#include "support/arithmetic.h"
#include "support/file_contents.h"

namespace heddle::compiler {
namespace {

constexpr std::byte unwritten{0xA5};  // So that reading what was never written shows.

std::uint64_t bits_of(std::uint32_t number) { return number; }
std::uint64_t bits_of(std::span<std::uint32_t> buffer) { return reinterpret_cast<std::uintptr_t>(buffer.data()); }
std::uint64_t bits_of(Words* buffer) { return bits_of(*buffer); }

bool has_a_buffer_twice(const std::vector<Argument>& arguments) {
  std::set<std::uint64_t> starts;
  return std::ranges::any_of(arguments, [&](const Argument& argument) {
    return !std::holds_alternative<std::uint32_t>(argument) &&
           !starts.insert(std::visit([](auto buffer) { return bits_of(buffer); }, argument)).second;
  });
}

}  // namespace

std::shared_ptr<Executable> build(std::string_view source, const Configuration& configuration,
                                  std::string_view options) {
  const std::unique_ptr<Compiler> compiler = open_compiler(configuration);
  const Result<Unit> compiled = compiler->compile(source, options, {});
  if (compiled.outcome != Outcome::success) throw Error(compiled.log);
  const auto loaded = compiler->load(compiled.product);
  if (loaded.outcome != Outcome::success) throw Error(loaded.log);
  return loaded.product;
}

std::vector<TestLaunch::Line> TestLaunch::memory(std::size_t bytes) {
  Line line;
  line.bytes.fill(unwritten);
  return {divide_up(bytes + 1, max_alignment), line};
}

TestLaunch::TestLaunch(Executable& program, const Range& range, const std::vector<Argument>& arguments)
    : program_(program), block_(memory(program.kernels().front().block_bytes)) {
  const KernelInfo& kernel = program.kernels().front();
  LaunchHeader header{.global_offset = range.offset,
                      .global_size = range.global,
                      .local_size = range.local,
                      .dimensions = 3,
                      .local_bytes = kernel.local_bytes};
  header.has_small_buffers = std::ranges::none_of(arguments, [](const Argument& argument) {
    const auto* buffer = std::get_if<std::span<std::uint32_t>>(&argument);
    return buffer && buffer->size_bytes() > small_buffer_bytes;
  });
  header.is_unaliased = !has_a_buffer_twice(arguments);
  std::ranges::transform(range.global, range.local, header.group_count.begin(), divide_up);
  auto* block = reinterpret_cast<std::byte*>(block_.data());
  std::memcpy(block, &header, sizeof header);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::uint64_t value = std::visit([](auto argument) { return bits_of(argument); }, arguments[i]);
    std::memcpy(block + kernel.arguments.at(i).offset, &value, kernel.arguments[i].size);
  }
}

void TestLaunch::run(const CpuCode& code) const {
  constexpr std::size_t spare_bytes = 4096;
  std::vector<Line> lines = memory(code.scratch_bytes + spare_bytes);
  const std::span<std::byte> scratch = std::as_writable_bytes(std::span(lines));
  for (std::uint64_t first = 0, step = 1; first < code.parts; first += step, step += 2)
    code.entry(block().data(), scratch.data(), first, std::min(first + step, code.parts));
  EXPECT_EQ(std::ranges::count(scratch.subspan(code.scratch_bytes, spare_bytes), unwritten),
            std::ptrdiff_t{spare_bytes});
}

void run(Executable& program, const Range& range, const std::vector<Argument>& arguments) {
  const TestLaunch launch(program, range, arguments);
  launch.run(launch.code());
}

std::vector<std::filesystem::path> Dumps::files(std::string_view ending) const {
  std::vector<std::filesystem::path> found;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_.path()))
    if (file.string().ends_with(ending)) found.push_back(file);
  return found;
}

std::string Dumps::text(std::string_view ending) const {
  std::string all;
  for (const std::filesystem::path& file : files(ending)) all += contents_of(file);
  return all;
}

bool eventually(const std::function<bool()>& has_happened) {
  using namespace std::chrono_literals;
  const auto end = std::chrono::steady_clock::now() + 60s;
  for (; !has_happened(); std::this_thread::sleep_for(1ms))
    if (std::chrono::steady_clock::now() > end) return false;
  return true;
}

}  // namespace heddle::compiler
