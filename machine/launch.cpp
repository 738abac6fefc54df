#include "machine/launch.h"

#include <array>
#include <cstdio>
#include <cstring>
#include <memory>

#include "machine/kernel_record.h"
#include "runtime/stream.h"

namespace heddle::machine {
namespace {

using compiler::LaunchHeader;
using runtime::Duration;
using runtime::Location;
using runtime::Mode;
using runtime::NodeId;
using runtime::Stream;

constexpr std::size_t printf_buffer_field = offsetof(LaunchHeader, printf_buffer);
constexpr std::size_t printf_count_bytes = 8;

class KernelWork final : public runtime::Work {
 public:
  explicit KernelWork(const Launch& launch)
      : program_(&launch.program),
        kernel_(launch.kernel),
        awaits_code_(launch.awaits_code),
        record_(launch.program.record(launch.kernel)),
        storage_(launch.block.size() + compiler::max_alignment, boost::container::default_init) {
    void* start = storage_.data();
    std::size_t room = storage_.size();
    block_ = {static_cast<std::byte*>(std::align(compiler::max_alignment, launch.block.size(), start, room)),
              launch.block.size()};
    std::memcpy(block_.data(), launch.block.data(), block_.size());
    compiler::Extent size;
    std::memcpy(&size, block_.data() + offsetof(LaunchHeader, global_size), sizeof size);
    items_ = static_cast<double>(size[0]) * static_cast<double>(size[1]) * static_cast<double>(size[2]);

    const compiler::KernelInfo& info = program_->executable().kernels()[kernel_.index()];
    for (const auto& [index, slice] : launch.bindings) {
      const compiler::ArgumentInfo& argument = info.arguments[index];
      // An argument that is never followed still needs its address, but no data and no order.
      const bool is_used = argument.reads || argument.writes;
      bind(argument.offset, {slice.start, is_used ? slice.bytes : 0}, argument.writes ? Mode::update : Mode::read);
    }
    if (info.prints) {
      printf_buffer_ = runtime::Handle::allocate(compiler::printf_buffer_bytes);
      bind(printf_buffer_field, {{*printf_buffer_, 0}, compiler::printf_buffer_bytes}, Mode::overwrite);
    }
    // The program's own address stands for its variables.
    if (info.uses_program_variables) add_access({Location(program_.get()), 1}, Mode::update);

    affinity = launch.uses_host_pointers || info.uses_program_variables ? Affinity::host : Affinity::compute;
    is_fence = launch.uses_host_pointers || info.prints;
    may_block = launch.uses_host_pointers;
  }

  void prepare(runtime::NodeSet candidates) override {
    if (!awaits_code_ && (affinity == Affinity::host || candidates[runtime::host_node.index()])) generate_cpu_code();
  }

  runtime::NodeSet ruled_out() const override {
    runtime::NodeSet nodes;
    for (std::size_t node = 0; node < record_.nodes.size(); ++node) nodes[node] = record_.nodes[node].cannot_load;
    return nodes;
  }

  std::optional<Duration> expected_on(NodeId node) const override { return record_.on(node).cost->expected(items_); }

  runtime::CpuPlan plan_for_cpu() override {
    generate_cpu_code();
    for (const auto& [field, location] : pointers_) store(field, location.host());
    if (printf_buffer_) std::memset(printf_buffer_->host(), 0, printf_count_bytes);
    return {cpu_.parts, cpu_.scratch_bytes, expected_on(runtime::host_node)};
  }

  void run_parts(std::uint64_t first, std::uint64_t end, std::byte* scratch) override {
    cpu_.entry(block_.data(), scratch, first, end);
  }

  void finish_on_cpu(Duration one_core_time) override {
    record_.on(runtime::host_node).cost->observe(items_, one_core_time);
    if (printf_buffer_) print();
  }

  void load(const Stream& stream) override {
    KernelRecord::OnNode& node = record_.on(stream.node());
    if (!node.code) {
      try {
        const compiler::PtxCode* ptx = program_->executable().ptx(kernel_);
        if (!ptx) throw runtime::Declined("the kernel uses something that a GPU cannot do");
        node.code = stream.device().load(ptx->text, ptx->entry);
      } catch (...) {
        node.cannot_load = true;
        throw;
      }
    }
    node.code->check(block_);
  }

  void issue(const Stream& stream) override {
    for (const auto& [field, location] : pointers_) store(field, stream.address(location));
    if (printf_buffer_)
      stream.device().fill(stream.address({*printf_buffer_, 0}), printf_count_bytes, std::array{std::byte{0}});
    record_.on(stream.node()).code->launch(block_);
  }

  void finish_on_accelerator(const Stream& stream, Duration time) override {
    record_.on(stream.node()).cost->observe(items_, time);
    if (!printf_buffer_) return;
    stream.device().download(stream.address({*printf_buffer_, 0}), {printf_buffer_->host(), printf_buffer_->size()});
    print();
  }

 private:
  struct Pointer {
    std::size_t field;  // Its offset in the block.
    Location location;
  };

  void bind(std::size_t field, runtime::Slice slice, Mode mode) {
    add_access(slice, mode);
    pointers_.push_back({field, slice.start});
  }

  template <class Address>
  void store(std::size_t field, Address address) {
    static_assert(sizeof address == sizeof(std::uint64_t));
    std::memcpy(block_.data() + field, static_cast<const void*>(&address), sizeof address);
  }

  void generate_cpu_code() {
    if (!cpu_.entry) cpu_ = program_->executable().cpu_code(kernel_, block_);
  }

  void print() const {
    const std::string text = program_->executable().printed_text({printf_buffer_->host(), printf_buffer_->size()});
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }

  Ref<Program> program_;
  compiler::KernelId kernel_;
  bool awaits_code_;
  KernelRecord& record_;
  compiler::CpuCode cpu_;
  std::span<std::byte> block_;
  double items_ = 0;
  Ref<runtime::Handle> printf_buffer_;
  runtime::SmallVector<Pointer, 4> pointers_;
  // Holds a dozen arguments, while the whole object stays small enough for malloc's per-thread cache.
  runtime::SmallVector<std::byte, 400> storage_;
};

}  // namespace

runtime::WorkPtr launch(const Launch& launch) { return std::make_unique<KernelWork>(launch); }

}  // namespace heddle::machine
