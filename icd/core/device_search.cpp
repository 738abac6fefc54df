#include "icd/core/device_search.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "support/log.h"
#include "support/settings.h"

namespace heddle::icd::device_search {
namespace {

std::atomic<cl_device_type> refused_types = 0;
std::atomic<cl_device_type> types_read = 0;
std::atomic<bool> has_made_context = false;
std::atomic<pid_t> searcher = 0;  // Its forked children inherit the exit handler.

void advise(const char* what_happened, const char* type) {
  print_message(fmt::format("{} {}. `heddle run --device-type {}` gives it that type", program_invocation_short_name,
                            what_happened, type));
}

void explain() try {
  if (has_made_context || searcher != getpid()) return;
  if (refused_types & CL_DEVICE_TYPE_CPU)
    advise("asked for a CPU and found none, as a device that has a GPU reports itself as one", "cpu");
  else if (refused_types & CL_DEVICE_TYPE_ACCELERATOR)
    advise("asked for an accelerator and found none", "accelerator");
  else if (types_read == CL_DEVICE_TYPE_CPU)
    advise("saw that the device is a CPU and did not use it, so it may want a GPU", "gpu");
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the advice is not worth more.
}

void explain_at_exit() {
  if (settings().device_type == DeviceTypeChoice::asked && searcher.exchange(getpid()) == 0) std::atexit(explain);
}

}  // namespace

void refused(cl_device_type wanted) {
  refused_types |= wanted;
  explain_at_exit();
}

void met() { refused_types = 0; }

void type_read(cl_device_type type) {
  if ((types_read.fetch_or(type) & type) == 0) explain_at_exit();
}

void context_made() { has_made_context = true; }

}  // namespace heddle::icd::device_search
