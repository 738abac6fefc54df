// What the compiler knows about a kernel, for those who set its arguments and schedule it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/launch_block.h"
#include "support/id.h"

namespace heddle::compiler {

using KernelId = Id<struct KernelTag>;  // An index into Executable::kernels().

// The work-items in a whole sub-group, on every worker: a warp's, unless the kernel requires another of these sizes.
inline constexpr std::uint32_t warp_lanes = 32;
inline constexpr auto sub_group_sizes = std::to_array<std::uint32_t>({8, 16, warp_lanes});

enum class ArgumentKind { value, global_pointer, constant_pointer, local_pointer, image, sampler };
enum class ImageAccess { none, read_only, write_only, read_write };

struct ArgumentInfo {
  std::string name;
  std::string type_name;       // As written: "float4*", "my_struct".
  std::string base_type_name;  // Without typedefs: "image2d_t".
  ArgumentKind kind = ArgumentKind::value;
  ImageAccess image_access = ImageAccess::none;
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
  std::size_t offset = 0;  // In the launch block.
  std::size_t size = 0;    // In the launch block.
  // What the code may do to the memory behind a global or constant pointer or an image, whatever its qualifiers say.
  bool reads = false;
  bool writes = false;
  bool is_member = false;  // It is no parameter, but a pointer within the bytes of one that is a struct.
};

struct KernelInfo {
  std::string name;
  std::string attributes;               // As CL_KERNEL_ATTRIBUTES gives them.
  std::vector<ArgumentInfo> arguments;  // Its parameters, and then the members.
  std::optional<Extent> required_local_size;
  std::optional<std::uint32_t> required_sub_group_size;
  std::uint32_t default_sub_group_size = warp_lanes;  // If none is required.
  std::size_t block_bytes = 0;                        // The size of its launch block.
  std::size_t local_bytes = 0;                        // Its own local variables, which come first in local memory.
  std::size_t private_bytes = 0;                      // A work-item's variables that live in memory.
  unsigned lane_dimension = 0;                        // The one along which its accesses lie side by side.
  bool needs_uniform_groups = true;
  // Whether it can tell how the range is cut into work-groups: by ids, sizes, barriers or local memory.
  bool sees_groups = false;
  bool shares_in_groups = false;  // By barriers, local memory or the functions of sub-groups.
  bool counts_groups = false;     // It asks for their number, or for the enqueued local size.
  bool prints = false;
  bool uses_program_variables = false;
  bool has_assembly = false;       // Inline PTX, so it runs only on a GPU.
  bool stores_addresses = false;   // It may leave a buffer's address in memory, for a later launch to follow.
  bool follows_addresses = false;  // It may reach buffers that are not among its arguments.
  bool sees_addresses = false;     // Its results may depend on where a buffer lies.
  // It has atomic or volatile accesses to global memory, by which it may talk to others while it runs.
  bool signals = false;
  // If the kernel is checked, its block ends with Bounds: one for each argument, and one more, around address 0, for
  // the other memory that it may reach through pointers that it loads.
  std::optional<std::size_t> bounds_offset;

  std::span<const ArgumentInfo> parameters() const {
    std::size_t count = arguments.size();
    while (count != 0 && arguments[count - 1].is_member) --count;
    return {arguments.data(), count};
  }
  std::uint32_t sub_group_size() const { return required_sub_group_size.value_or(default_sub_group_size); }
};

// How many bytes a kernel may use before a pointer, and from it on.
struct Bounds {
  std::uint64_t before = 0;
  std::uint64_t after = 0;

  static Bounds all_around(const void* pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    return {address, ~address};
  }
};

// Does nothing unless the kernel is checked.
inline void set_bounds(const KernelInfo& kernel, std::byte* block, std::size_t index, Bounds bounds) {
  if (kernel.bounds_offset) std::memcpy(block + *kernel.bounds_offset + index * sizeof bounds, &bounds, sizeof bounds);
}

}  // namespace heddle::compiler
