#include "tests/standin/context.h"

#include "tests/standin/failure.h"

namespace heddle::standin {

Context::Context(DeviceId device, const Settings& settings) : device(device), settings(settings) {
  create_stream(true);
}

std::shared_ptr<ContextStream> Context::create_stream(bool blocking) {
  if (!streams_.empty()) {
    const auto is_gone = [](const auto& stream) {
      return stream.use_count() == 1 && (!stream->last || has_ended(*stream->last));
    };
    streams_.erase(std::remove_if(streams_.begin() + 1, streams_.end(), is_gone), streams_.end());
  }
  return streams_.emplace_back(std::make_shared<ContextStream>(*this, settings.latency, blocking));
}

Completion Context::enqueue(ContextStream& stream, std::function<void()> work) {
  std::vector<Completion> before;
  if (&stream == default_stream().get())
    before = pending(true);
  else if (stream.blocking && default_stream()->last)
    before = {*default_stream()->last};
  stream.last = stream.stream.enqueue([this, before, work = std::move(work)] {
    for (const Completion& completion : before) completion.wait();
    try {
      if (sticky_error_ == CUDA_SUCCESS) work();
    } catch (const Failure& failure) {
      log_failure(settings, fmt::format("device {}", device.index()), failure.result, failure.what());
      stick(failure.result);
    } catch (const std::bad_alloc&) {
      stick(CUDA_ERROR_OUT_OF_MEMORY);
    }
  });
  return *stream.last;
}

std::vector<Completion> Context::pending(bool blocking_only) {
  std::vector<Completion> completions;
  for (const auto& stream : streams_)
    if (stream->last && (stream->blocking || !blocking_only)) completions.push_back(*stream->last);
  return completions;
}

void Context::stick(CUresult result) {
  CUresult none = CUDA_SUCCESS;
  sticky_error_.compare_exchange_strong(none, result);
}

void Context::throw_sticky_error() const {
  const CUresult result = sticky_error_;
  require(result == CUDA_SUCCESS, result, "device {} has failed", device.index());
}

void log_failure(const Settings& settings, std::string_view site, CUresult result, std::string_view cause) {
  if (settings.log) fmt::print(stderr, "stand-in: {}: error {}: {}\n", site, static_cast<int>(result), cause);
}

}  // namespace heddle::standin
