#include "cuda/gpus.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>

#include "cuda/context.h"
#include "cuda/kernels.h"
#include "cuda/marks.h"
#include "cuda/memory_pool.h"
#include "cuda/staging.h"
#include "support/log.h"

namespace heddle::cuda {
namespace {

using runtime::DeviceAddress;

constexpr int min_compute_capability = 75;  // The PTX's target.

CUdeviceptr pointer(DeviceAddress address) { return static_cast<CUdeviceptr>(address); }

std::size_t free_bytes(Context& context) {
  std::size_t free = 0;
  std::size_t total = 0;
  context.call(&Driver::memory_info, &free, &total);
  return free;
}

// Everything that needs the context.
struct Session {
  Session(const GpuDescription& gpu, std::atomic<bool>& is_usable)
      : context(gpu.ordinal, is_usable),
        stream(context.make_stream()),
        capacity(free_bytes(context)),
        memory(context, capacity),
        kernels(context, stream),
        uploads(context),
        downloads(context),
        marks(context, stream) {}

  Context context;
  CUstream stream;       // For kernels, and for copies and fills within the GPU.
  std::size_t capacity;  // What other programs had left at the start.
  MemoryPool memory;
  Kernels kernels;
  Staging uploads;
  std::set<int> enabled_peers;  // Used, like uploads, by one thread.
  std::mutex download_mutex;    // Guards downloads.
  Staging downloads;
  Marks marks;
};

class Gpu final : public runtime::Accelerator {
 public:
  explicit Gpu(GpuDescription description) : description_(std::move(description)) {}

  std::string name() const override { return fmt::format("cuda{}", description_.ordinal); }
  std::uint64_t capacity() const override { return capacity_; }
  bool is_usable() const override { return is_usable_; }

  bool can_fetch_from(const Accelerator& other) const override {
    const auto* gpu = dynamic_cast<const Gpu*>(&other);
    return gpu && std::ranges::count(description_.peers, gpu->description_.ordinal) != 0;
  }

  std::optional<DeviceAddress> allocate(std::size_t bytes) override {
    const std::optional<CUdeviceptr> address = session().memory.allocate(bytes);
    return address ? std::optional(DeviceAddress{*address}) : std::nullopt;
  }

  void free(DeviceAddress address) override { session().memory.free(pointer(address)); }

  std::unique_ptr<runtime::DeviceKernel> load(const std::string& code, const std::string& entry) override {
    return session().kernels.load(code, entry);
  }

  void copy(DeviceAddress from, DeviceAddress to, std::size_t bytes) override {
    session().context.call(&Driver::copy_on_device, pointer(to), pointer(from), bytes, session().stream);
  }

  void fill(DeviceAddress to, std::size_t bytes, std::span<const std::byte> pattern) override {
    const bool is_words = pattern.size() % sizeof(unsigned) == 0 && pointer(to) % sizeof(unsigned) == 0;
    const std::size_t unit = is_words ? sizeof(unsigned) : 1;
    const auto set = [&](std::size_t offset, std::size_t count) {
      unsigned value = 0;
      std::memcpy(&value, pattern.data() + offset, unit);
      Session& gpu = session();
      if (is_words)
        gpu.context.call(&Driver::set_words, pointer(to + offset), value, count, gpu.stream);
      else
        gpu.context.call(&Driver::set_bytes, pointer(to + offset), static_cast<unsigned char>(value), count,
                         gpu.stream);
    };
    if (pattern.size() == unit) return set(0, bytes / unit);
    for (std::size_t offset = 0; offset < pattern.size(); offset += unit) set(offset, 1);
    for (std::size_t done = pattern.size(); done < bytes; done *= 2) copy(to, to + done, std::min(done, bytes - done));
  }

  void upload(const std::byte* from, DeviceAddress to, Ranges ranges) override {
    session().uploads.upload(from, pointer(to), ranges);
  }

  void download(DeviceAddress from, std::byte* to, Ranges ranges) override {
    const std::scoped_lock lock(session().download_mutex);
    session().downloads.download(pointer(from), to, ranges);
  }

  void fetch(Accelerator& other, DeviceAddress from, DeviceAddress to, Ranges ranges) override {
    Gpu& peer = static_cast<Gpu&>(other);
    Context& source = peer.session().context;
    if (session().enabled_peers.insert(peer.description_.ordinal).second) {
      try {
        session().context.call(&Driver::enable_peer, source.handle(), 0U);
      } catch (const DriverError& error) {
        // The program shares the primary contexts, and may have done it.
        if (error.result() != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) throw;
      }
    }
    session().uploads.fetch(source, pointer(from), pointer(to), ranges);
  }

  runtime::NativeStream native_stream() override {
    session().context.make_current();
    return runtime::NativeStream{reinterpret_cast<std::uintptr_t>(session().stream)};
  }

  void call_here(const std::function<void()>& calls) override { session().context.call_while_pushed(calls); }

  // Pinned host memory and other GPUs' memory have address ranges too.
  bool holds(DeviceAddress address, std::size_t bytes) override try {
    Context& context = session().context;
    unsigned type = 0;
    int ordinal = -1;
    context.call(&Driver::pointer_attribute, &type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer(address));
    context.call(&Driver::pointer_attribute, &ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer(address));
    if (type != CU_MEMORYTYPE_DEVICE || ordinal != description_.ordinal) return false;
    CUdeviceptr base = 0;
    std::size_t size = 0;
    context.call(&Driver::address_range, &base, &size, pointer(address));
    return bytes <= size - (pointer(address) - base);
  } catch (const DriverError& error) {
    if (error.result() != CUDA_ERROR_INVALID_VALUE) throw;
    return false;  // The driver does not know the address.
  }

  void start_timing() override { session().marks.start_timing(); }
  void mark() override { session().marks.mark(); }
  std::optional<Duration> await_mark() override { return session().marks.await(); }

 private:
  // The first call comes from the issuing thread, since other threads act only on what that one has done.
  Session& session() {
    if (session_) return *session_;
    if (!is_usable_) throw runtime::Declined("its context could not be made");
    try {
      capacity_ = session_.emplace(description_, is_usable_).capacity;
      return *session_;
    } catch (const DriverError&) {
      is_usable_ = false;
      throw;
    }
  }

  const GpuDescription description_;
  std::atomic<std::uint64_t> capacity_ = description_.memory_bytes;
  std::atomic<bool> is_usable_ = true;
  std::optional<Session> session_;
};

std::optional<GpuDescription> describe(int ordinal, int gpus) {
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
  const auto count = [&](CUdevice_attribute name) {
    return static_cast<std::uint32_t>(device_attribute(device, name));
  };
  return GpuDescription{.ordinal = ordinal,
                        .name = name.data(),
                        .bus_id = bus_id.data(),
                        .peers = std::move(peers),
                        .multiprocessors = count(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                        .clock_mhz = count(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
                        .memory_bytes = memory_bytes,
                        .cache_bytes = count(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
}

}  // namespace

std::vector<GpuDescription> find_gpus() {
  std::vector<GpuDescription> gpus;
  if (!driver()) return gpus;
  try {
    call(&Driver::init, 0U);
    int count = 0;
    call(&Driver::device_count, &count);
    for (int ordinal = 0; ordinal < count; ++ordinal)
      if (std::optional<GpuDescription> gpu = describe(ordinal, count)) gpus.push_back(std::move(*gpu));
  } catch (const DriverError& error) {
    if (error.result() != CUDA_ERROR_NO_DEVICE && error.result() != CUDA_ERROR_STUB_LIBRARY)
      warn(fmt::format("cannot list the GPUs: {}", error.what()));
  }
  return gpus;
}

std::string why_no_gpu() try {
  if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL))
    return fmt::format("NVIDIA's driver does not load: {}", dlerror());
  if (!driver()) return "NVIDIA's driver is older than CUDA 12.0";
  call(&Driver::init, 0U);
  int count = 0;
  call(&Driver::device_count, &count);
  if (count == 0) return "NVIDIA's driver lists none; see CUDA_VISIBLE_DEVICES";
  for (int ordinal = 0; ordinal < count; ++ordinal) describe(ordinal, count);
  return fmt::format("each is older than sm_{}", min_compute_capability);
} catch (const DriverError& error) {
  if (error.result() == CUDA_ERROR_STUB_LIBRARY) return "libcuda.so.1 is the toolkit's stub; see LD_LIBRARY_PATH";
  return error.what() + std::string(error.result() == CUDA_ERROR_NO_DEVICE ? "; see CUDA_VISIBLE_DEVICES" : "");
}

std::unique_ptr<runtime::Accelerator> open_gpu(const GpuDescription& description) {
  return std::make_unique<Gpu>(description);
}

}  // namespace heddle::cuda
