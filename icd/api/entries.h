// Each file of this folder keeps its entry points to itself, and puts them into the dispatch table.
#pragma once

#include <span>
#include <string_view>

#include "icd/core/opencl.h"

namespace heddle::icd {

void add_platform_entries(cl_icd_dispatch& table);
void add_device_entries(cl_icd_dispatch& table);
void add_device_info_entries(cl_icd_dispatch& table);
void add_context_entries(cl_icd_dispatch& table);
void add_queue_entries(cl_icd_dispatch& table);
void add_event_entries(cl_icd_dispatch& table);
void add_memory_entries(cl_icd_dispatch& table);
void add_buffer_command_entries(cl_icd_dispatch& table);
void add_image_entries(cl_icd_dispatch& table);
void add_image_command_entries(cl_icd_dispatch& table);
void add_sampler_entries(cl_icd_dispatch& table);
void add_svm_entries(cl_icd_dispatch& table);
void add_program_entries(cl_icd_dispatch& table);
void add_build_entries(cl_icd_dispatch& table);
void add_kernel_entries(cl_icd_dispatch& table);
void add_launch_entries(cl_icd_dispatch& table);
void add_absent_entries(cl_icd_dispatch& table);

// OpenCL 3.1's one new entry point, whose slot the system's headers may lack.
cl_int get_kernel_suggested_local_work_size(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                            const size_t* offset, const size_t* global, size_t* local);

// An entry point that has no slot in the table.
struct Extension {
  std::string_view name;
  void* function;
};

std::span<const Extension> command_buffer_functions();
std::span<const Extension> usm_functions();
std::span<const Extension> variable_functions();

}  // namespace heddle::icd
