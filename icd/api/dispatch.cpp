// The dispatch table.
#include <initializer_list>

#include "icd/api/entries.h"
#include "icd/loader_entries.h"

namespace heddle::icd {

const cl_icd_dispatch& dispatch_table() {
  static const cl_icd_dispatch table = [] {
    cl_icd_dispatch entries{};
    for (const auto add :
         {add_platform_entries, add_device_entries, add_device_info_entries, add_context_entries, add_queue_entries,
          add_event_entries, add_memory_entries, add_buffer_command_entries, add_image_entries,
          add_image_command_entries, add_sampler_entries, add_svm_entries, add_program_entries, add_build_entries,
          add_kernel_entries, add_launch_entries, add_absent_entries})
      add(entries);
    return entries;
  }();
  return table;
}

}  // namespace heddle::icd

const cl_icd_dispatch* heddle_icd_entries() { return &heddle::icd::dispatch_table(); }
