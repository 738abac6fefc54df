// The bytes that describe one launch to a kernel's code, on every kind of worker: a LaunchHeader, then each argument
// at its ArgumentInfo::offset.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace heddle::compiler {

using Extent = std::array<std::uint64_t, 3>;

// The alignment of a launch block, of a work-group's local memory and of every buffer: that of long16.
inline constexpr std::size_t max_alignment = 128;

// A call that prints one character takes 32 bytes.
inline constexpr std::size_t printf_buffer_bytes = std::size_t{4} << 20;

// An index of 32 bits that wraps round moves an address by more than this.
inline constexpr std::uint64_t small_buffer_bytes = std::uint64_t{3} << 30;

struct LaunchHeader {
  // Unused dimensions have offset 0 and sizes 1.
  Extent global_offset{};
  Extent global_size{1, 1, 1};
  Extent local_size{1, 1, 1};   // As enqueued: the last group of a dimension may be smaller.
  Extent group_count{1, 1, 1};  // Counts that smaller group too.
  // A GPU runs the groups from the first up to the end. PTX adds the first to a block's index, so that a launch can be
  // issued as several grids. CPU code is given parts instead.
  Extent first_group{};
  Extent end_group{~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0}};
  std::uint64_t dimensions = 1;
  std::uint64_t local_bytes = 0;    // The kernel's own local variables, then its local arguments.
  std::uint64_t printf_buffer = 0;  // The address of the launch's printf buffer, if the kernel prints.
  std::uint64_t variables = 0;      // The address of the program's variables on a GPU, if the kernel uses any.
  std::uint32_t cores = 8;          // That may share the launch, on a CPU.
  // Not 0 if nothing that it writes through one argument is reached through another.
  std::uint16_t is_unaliased = 0;
  std::uint16_t has_small_buffers = 0;  // Not 0 if it can reach none of more than small_buffer_bytes.
};

// What each kind of argument stores in the block:
//   value                     its bytes
//   global, constant pointer  its 64-bit address on the worker that runs the launch, or 0
//   local pointer             its 64-bit offset in the group's local memory, a multiple of max_alignment
//   image                     an ImageArgument
//   sampler                   32 bits: the CLK_* flags that OpenCL C would use to declare it
struct ImageArgument {
  std::uint64_t pixels = 0;  // An address, as for a pointer.
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;  // Between the slices of a 3D image or the layers of an array, 1D arrays too.
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;
  std::uint32_t layers = 1;
  std::uint32_t channel_order = 0;  // cl_channel_order
  std::uint32_t channel_type = 0;   // cl_channel_type
};

}  // namespace heddle::compiler
