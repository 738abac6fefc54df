// The dispatch table.
#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "icd/api/entries.h"
#include "icd/loader_entries.h"

namespace heddle::icd {
namespace {

// OpenCL 3.1's slot follows 3.0's last. It is the spare one if the headers are older than that.
struct Table {
  cl_icd_dispatch entries{};
  void* spare = nullptr;
};

Table filled_table() {
  Table table;
  for (const auto add :
       {add_platform_entries, add_device_entries, add_device_info_entries, add_context_entries, add_queue_entries,
        add_event_entries, add_memory_entries, add_buffer_command_entries, add_image_entries, add_image_command_entries,
        add_sampler_entries, add_svm_entries, add_program_entries, add_build_entries, add_kernel_entries,
        add_launch_entries, add_absent_entries})
    add(table.entries);
  const auto newest = &get_kernel_suggested_local_work_size;
  std::memcpy(
      reinterpret_cast<std::byte*>(&table) + offsetof(cl_icd_dispatch, clSetContextDestructorCallback) + sizeof newest,
      static_cast<const void*>(&newest), sizeof newest);
  return table;
}

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  static const Table table = filled_table();
  return table.entries;
}

}  // namespace heddle::icd

const cl_icd_dispatch* heddle_icd_entries() { return &heddle::icd::dispatch_table(); }
