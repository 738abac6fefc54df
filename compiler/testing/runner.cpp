#include "compiler/testing/runner.h"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"

namespace heddle::compiler {
namespace {

struct alignas(max_alignment) Line {
  std::array<std::byte, max_alignment> bytes;
};

// Filled with a pattern, so that reading what was never written shows.
std::vector<Line> memory(std::size_t bytes) {
  Line line;
  line.bytes.fill(std::byte{0xA5});
  return {divide_up(bytes + 1, max_alignment), line};
}

std::uint64_t bits_of(std::uint32_t number) { return number; }
std::uint64_t bits_of(std::span<std::uint32_t> buffer) { return reinterpret_cast<std::uintptr_t>(buffer.data()); }
std::uint64_t bits_of(Words* buffer) { return bits_of(*buffer); }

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

void run(Executable& program, const Range& range, const std::vector<Argument>& arguments) {
  const KernelInfo& kernel = program.kernels().front();
  LaunchHeader header{.global_offset = range.offset,
                      .global_size = range.global,
                      .local_size = range.local,
                      .dimensions = 3,
                      .local_bytes = kernel.local_bytes};
  std::ranges::transform(range.global, range.local, header.group_count.begin(), divide_up);
  std::vector<Line> lines = memory(kernel.block_bytes);
  auto* block = reinterpret_cast<std::byte*>(lines.data());
  std::memcpy(block, &header, sizeof header);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::uint64_t value = std::visit([](auto argument) { return bits_of(argument); }, arguments[i]);
    std::memcpy(block + kernel.arguments.at(i).offset, &value, kernel.arguments[i].size);
  }

  const CpuCode code = program.cpu_code(KernelId(0), {block, kernel.block_bytes});
  std::vector<Line> scratch = memory(code.scratch_bytes);
  for (std::uint64_t first = 0, step = 1; first < code.parts; first += step, step += 2)
    code.entry(block, reinterpret_cast<std::byte*>(scratch.data()), first, std::min(first + step, code.parts));
}

}  // namespace heddle::compiler
