#include "tests/standin/driver.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

namespace heddle::standin {
namespace {

enum class Phase { loaded, initialised, forked, exiting };

std::atomic<Phase> phase = Phase::loaded;

std::vector<std::uint64_t> capacities(const Settings& settings) {
  std::vector<std::uint64_t> bytes(settings.devices.size());
  std::ranges::transform(settings.devices, bytes.begin(), &DeviceSettings::memory_bytes);
  return bytes;
}

// Null if the settings cannot be read. Never destroyed: its threads may outlive the exit handlers.
Driver* the_driver() {
  static Driver* const driver = []() -> Driver* {
    try {
      return new Driver(read_settings());
    } catch (const Failure& failure) {
      fmt::print(stderr, "stand-in: {}\n", failure.what());
      return nullptr;
    }
  }();
  return driver;
}

// These leave a real context unusable.
bool is_sticky(CUresult result) {
  return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

void inject_error_in_call(Driver& driver, std::string_view name) {
  try {
    driver.inject_error(name);
  } catch (const Failure& failure) {
    if (is_sticky(failure.result) && !context_stack().empty())
      driver.context(context_stack().back()).stick(failure.result);
    throw;
  }
}

}  // namespace

Driver::Driver(Settings given) : settings(std::move(given)), memory(capacities(settings)) {
  for (std::uint32_t index = 0; index < settings.devices.size(); ++index)
    contexts.emplace_back(DeviceId(index), settings);
}

Context& Driver::primary_context(CUdevice device) {
  require(device >= 0 && device < std::ssize(contexts), CUDA_ERROR_INVALID_DEVICE, "there is no device {}", device);
  return contexts[static_cast<std::size_t>(device)];
}

CUcontext Driver::handle_of(const Context& context) const {
  return reinterpret_cast<CUcontext>(std::uintptr_t{0x100} + 16 * context.device.index());
}

Context& Driver::context(CUcontext handle) {
  const auto found = std::ranges::find_if(contexts, [&](const Context& each) { return handle_of(each) == handle; });
  require(found != contexts.end(), CUDA_ERROR_INVALID_CONTEXT, "the handle is not a context");
  require(found->retains > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the primary context is not retained");
  return *found;
}

Context& Driver::current() {
  require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "the thread has no current context");
  Context& found = context(context_stack().back());
  found.throw_sticky_error();
  return found;
}

ContextStream& Driver::stream(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return *current().default_stream();
  ContextStream& found = *streams[handle];
  found.context.throw_sticky_error();
  return found;
}

ContextStream& Driver::current_stream(CUstream handle) {
  const Context& context = current();
  ContextStream& found = stream(handle);
  require(&found.context == &context, CUDA_ERROR_INVALID_HANDLE, "the stream is not of the current context");
  return found;
}

void Driver::wait(Context& context, const std::vector<Completion>& completions) {
  mutex.unlock();
  for (const Completion& completion : completions) completion.wait();
  mutex.lock();
  context.throw_sticky_error();
}

std::map<std::string_view, std::uint64_t> Driver::all_counts() const {
  auto all = counts;
  for (const auto& [name, count] : calls)
    for (const char* heading : {name, "calls"}) all[heading] += count;
  return all;
}

void Driver::inject_error(std::string_view site) {
  const std::optional<Injection>& injection = settings.injection;
  if (!injection || (injection->site == "*" ? site == "kernel" : injection->site != lower_case(std::string(site))))
    return;
  const std::uint64_t occasion = ++injection_occasions_;
  if (injection->and_later ? occasion >= injection->occasion : occasion == injection->occasion)
    fail(injection->result, "injected by STANDIN_FAIL");
}

std::vector<CUcontext>& context_stack() {
  // Not a thread_local vector: the main thread's would be destroyed before the exit handlers run.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* stack) { delete static_cast<std::vector<CUcontext>*>(stack); });
    return created;
  }();
  if (!pthread_getspecific(key)) pthread_setspecific(key, new std::vector<CUcontext>);
  return *static_cast<std::vector<CUcontext>*>(pthread_getspecific(key));
}

CUresult guarded(std::string_view name, const std::function<void(Driver&)>& body, Needs needs) {
  if (phase == Phase::forked) return CUDA_ERROR_NOT_INITIALIZED;  // The mutex may have been held at the fork.
  Driver* driver = the_driver();
  if (!driver) return CUDA_ERROR_INVALID_VALUE;
  const std::scoped_lock lock(driver->mutex);
  try {
    require(phase != Phase::exiting, CUDA_ERROR_DEINITIALIZED, "the process is exiting");
    require(phase == Phase::initialised || needs == Needs::nothing, CUDA_ERROR_NOT_INITIALIZED, "call cuInit first");
    ++driver->calls[name.data()];  // NOLINT(bugprone-suspicious-stringview-data-usage): see there.
    inject_error_in_call(*driver, name);
    body(*driver);
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    if (failure.result != CUDA_ERROR_NOT_READY) log_failure(driver->settings, name, failure.result, failure.what());
    return failure.result;
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const std::system_error&) {
    return CUDA_ERROR_OPERATING_SYSTEM;
  }
}

void mark_initialised() {
  if (phase.exchange(Phase::initialised) == Phase::initialised) return;
  pthread_atfork(nullptr, nullptr, [] { phase = Phase::forked; });
  std::atexit([] {
    Phase expected = Phase::initialised;
    if (!phase.compare_exchange_strong(expected, Phase::exiting) || !the_driver()->settings.prints_counts) return;
    const std::scoped_lock lock(the_driver()->mutex);
    for (const auto& [what, count] : the_driver()->all_counts()) fmt::print(stderr, "stand-in: {}: {}\n", what, count);
  });
}

}  // namespace heddle::standin

// For tests: one of the counts that STANDIN_COUNT prints.
extern "C" std::uint64_t cuStandinCount(const char* what) {
  heddle::standin::Driver& driver = *heddle::standin::the_driver();
  const std::scoped_lock lock(driver.mutex);
  return driver.all_counts()[what];
}
