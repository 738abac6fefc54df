#include "cuda/gpus.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>

#include "cuda/burst_stream.h"
#include "cuda/pinning.h"
#include "cuda/stream.h"
#include "support/log.h"

namespace heddle::cuda {
namespace {

using runtime::DeviceAddress;

constexpr int min_compute_capability = 75;  // The PTX's target.

class GpuMemory final : public runtime::DeviceMemory, public runtime::BoxCopier {
 public:
  // `peers` are the ordinals of the GPUs whose memory it can reach.
  GpuMemory(std::shared_ptr<Gpu> gpu, std::vector<int> peers) : gpu_(std::move(gpu)), peers_(std::move(peers)) {}

  std::uint64_t capacity() const override { return gpu_->capacity(); }
  bool is_usable() const override { return gpu_->is_usable(); }
  bool can_fetch_from(const DeviceMemory& other) const override {
    const auto* memory = dynamic_cast<const GpuMemory*>(&other);
    return memory && std::ranges::count(peers_, memory->gpu_->ordinal) != 0;
  }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override {
    const std::optional<CUdeviceptr> address = gpu_->session().memory.allocate(bytes);
    return address ? std::optional(DeviceAddress{*address}) : std::nullopt;
  }
  void free(DeviceAddress address) override { gpu_->session().memory.free(pointer(address)); }

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override {
    gpu_->session().uploads.upload(from, pointer(to), ranges);
  }
  void download(DeviceAddress from, std::byte* to, Ranges ranges) override {
    const std::scoped_lock lock(download_mutex_);
    gpu_->session().downloads.download(pointer(from), to, ranges);
  }
  void fetch(DeviceMemory& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    Gpu& peer = *static_cast<GpuMemory&>(other).gpu_;
    Context& source = peer.session().context;
    if (enabled_peers_.insert(peer.ordinal).second) {
      try {
        gpu_->session().context.call(&Driver::enable_peer, source.handle(), 0U);
      } catch (const DriverError& error) {
        // The program shares the primary contexts, and may have done it.
        if (error.result() != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) throw;
      }
    }
    gpu_->session().uploads.fetch(source, pointer(from), pointer(to), ranges);
  }

  void copy(const runtime::BoxPlace& from, const runtime::BoxPlace& to, runtime::BoxSize size) override {
    if (!std::holds_alternative<std::byte*>(to.start)) return gpu_->session().uploads.copy(from, to, size);
    const std::scoped_lock lock(download_mutex_);
    gpu_->session().downloads.copy(from, to, size);
  }

 private:
  const std::shared_ptr<Gpu> gpu_;
  const std::vector<int> peers_;
  std::set<int> enabled_peers_;  // Used, like the session's uploads, by one thread.
  std::mutex download_mutex_;    // Guards the session's downloads.
};

class PtxLoader final : public runtime::CodeLoader {
 public:
  PtxLoader(std::shared_ptr<Gpu> gpu, int capability) : gpu_(std::move(gpu)), capability_(capability) {}

  std::unique_ptr<runtime::DeviceKernel> load(const runtime::KernelSource& source) override {
    const compiler::PtxCode* ptx = source.executable->ptx(source.kernel, source.variant);
    if (!ptx) throw runtime::Declined("the kernel uses something that a GPU cannot do");
    return gpu_->session().kernels.load(ptx->has_assembly ? for_this_gpu(ptx->text) : ptx->text, ptx->entry);
  }

 private:
  // Lets inline PTX use all that CUDA 12.0 knows of the GPU.
  std::string for_this_gpu(std::string_view text) const {
    constexpr std::array targets{90, 89, 86, 80, min_compute_capability};
    const int target = *std::ranges::find_if(targets, [&](int one) { return one <= capability_; });
    return fmt::format(".version 8.0\n.target sm_{}\n{}", target, text.substr(text.find(".address_size")));
  }

  const std::shared_ptr<Gpu> gpu_;
  const int capability_;
};

std::optional<runtime::Accelerator> open_gpu(int ordinal, int gpus) {
  CUdevice device = 0;
  call(&Driver::device, &device, ordinal);
  std::array<char, 256> name{};
  call(&Driver::device_name, name.data(), static_cast<int>(name.size() - 1), device);
  const int capability = 10 * device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (capability < min_compute_capability) {
    warn(fmt::format("cuda{} ({}) is older than sm_{}, and is not used", ordinal, name.data(), min_compute_capability));
    return std::nullopt;
  }
  std::size_t memory_bytes = 0;
  call(&Driver::device_memory, &memory_bytes, device);
  std::array<char, 32> bus_id{};
  call(&Driver::device_bus_id, bus_id.data(), static_cast<int>(bus_id.size() - 1), device);
  std::vector<int> peers;
  for (int other = 0; other < gpus; ++other) {
    if (other == ordinal) continue;
    CUdevice peer = 0;
    int can_access = 0;
    call(&Driver::device, &peer, other);
    call(&Driver::can_access_peer, &can_access, device, peer);
    if (can_access != 0) peers.push_back(other);
  }
  const auto count = [&](Enumerator name) { return static_cast<std::uint32_t>(device_attribute(device, name)); };
  runtime::GpuFacts facts{
      {count(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR), count(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)},
      count(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
      count(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      count(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT),
      count(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT) != 0,
      count(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
      {count(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), count(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
       count(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)},
      {},
      count(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
  call(&Driver::device_uuid, &facts.uuid, device);
  const auto gpu = std::make_shared<Gpu>(ordinal, memory_bytes);
  const auto memory = std::make_shared<GpuMemory>(gpu, std::move(peers));
  runtime::Accelerator made{{.name = fmt::format("cuda{}", ordinal),
                             .model = name.data(),
                             .compute_units = count(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                             .clock_mhz = count(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
                             .memory_bytes = memory_bytes,
                             .cache_bytes = count(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                             .bus_id = bus_id.data(),
                             .gpu = facts},
                            memory,
                            make_stream(gpu, {}),
                            std::make_shared<PtxLoader>(gpu, capability)};
  made.boxes = memory;
  for (std::uint32_t index = 0; index < runtime::max_streams; ++index) {
    const runtime::StreamId id{index};
    made.bursts.push_back(
        make_burst_stream(gpu, id, index == 0 ? made.stream : made.more_streams.emplace_back(make_stream(gpu, id))));
  }
  return made;
}

}  // namespace

std::vector<runtime::Accelerator> find_gpus() {
  std::vector<runtime::Accelerator> gpus;
  if (!driver()) return gpus;
  try {
    call(&Driver::init, 0U);
    int count = 0;
    call(&Driver::device_count, &count);
    for (int ordinal = 0; ordinal < count; ++ordinal)
      if (std::optional<runtime::Accelerator> gpu = open_gpu(ordinal, count)) gpus.push_back(std::move(*gpu));
  } catch (const DriverError& error) {
    if (error.result() != CUDA_ERROR_NO_DEVICE && error.result() != CUDA_ERROR_STUB_LIBRARY)
      warn(fmt::format("cannot list the GPUs: {}", error.what()));
  }
  return gpus;
}

std::shared_ptr<Pinnable> make_pinnable(std::span<std::byte> memory) { return std::make_shared<Pinnable>(memory); }

std::string why_no_gpu() try {
  if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL))
    return fmt::format("NVIDIA's driver does not load: {}", dlerror());
  if (!driver()) return "NVIDIA's driver is older than CUDA 12.0";
  call(&Driver::init, 0U);
  int count = 0;
  call(&Driver::device_count, &count);
  if (count == 0) return "NVIDIA's driver lists none; see CUDA_VISIBLE_DEVICES";
  for (int ordinal = 0; ordinal < count; ++ordinal) open_gpu(ordinal, count);
  return fmt::format("each is older than sm_{}", min_compute_capability);
} catch (const DriverError& error) {
  if (error.result() == CUDA_ERROR_STUB_LIBRARY) return "libcuda.so.1 is the toolkit's stub; see LD_LIBRARY_PATH";
  return error.what() + std::string(error.result() == CUDA_ERROR_NO_DEVICE ? "; see CUDA_VISIBLE_DEVICES" : "");
}

}  // namespace heddle::cuda
