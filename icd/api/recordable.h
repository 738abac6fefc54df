// The commands that can be enqueued or recorded. Each takes the parameters that its two entry points have in common.
#pragma once

#include "icd/core/command.h"

namespace heddle::icd {

void copy_buffer(Command& command, cl_mem from_buffer, cl_mem to_buffer, size_t from_offset, size_t to_offset,
                 size_t size);
void copy_buffer_rect(Command& command, cl_mem from_buffer, cl_mem to_buffer, const size_t* from_origin,
                      const size_t* to_origin, const size_t* region, size_t from_row, size_t from_slice, size_t to_row,
                      size_t to_slice);
void fill_buffer(Command& command, cl_mem buffer, const void* pattern, size_t pattern_size, size_t offset, size_t size);

void copy_image(Command& command, cl_mem from_handle, cl_mem to_handle, const size_t* from_origin,
                const size_t* to_origin, const size_t* region);
void copy_image_to_buffer(Command& command, cl_mem from_handle, cl_mem buffer, const size_t* origin,
                          const size_t* region, size_t offset);
void copy_buffer_to_image(Command& command, cl_mem buffer, cl_mem to_handle, size_t offset, const size_t* origin,
                          const size_t* region);
void fill_image(Command& command, cl_mem handle, const void* colour, const size_t* origin, const size_t* region);

void copy_svm(Command& command, cl_bool blocking, void* to, const void* from, size_t size);
void fill_svm(Command& command, void* to, const void* pattern, size_t pattern_size, size_t size);

void launch_kernel(Command& command, cl_kernel kernel, cl_uint dimensions, const size_t* offset, const size_t* global,
                   const size_t* local);

}  // namespace heddle::icd
