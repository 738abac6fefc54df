#include "icd/core/nd_range.h"

#include <bit>

#include "icd/core/capabilities.h"
#include "icd/core/error.h"
#include "support/arithmetic.h"

namespace heddle::icd {
namespace {

// Work-items that wait for each other all have their private variables at once.
constexpr std::uint64_t group_private_bytes = std::uint64_t{1} << 30;
// Programs take a kernel's largest group, and round their ranges up to it. Beyond this size that only adds idle
// work-items, and a group's data leaves the core's cache. It is also what GPUs' drivers mostly give.
constexpr std::uint64_t most_sharing_items = 256;

// A local size that we choose suits every worker.
constexpr const platform::GroupLimits& chosen_limits = platform::gpu_group_limits;
constexpr std::uint64_t preferred_items = 256;
constexpr std::uint64_t narrowest_full_row = 16;  // Floats in an AVX-512 register.
// A multiprocessor of 1,024 to 2,048 threads holds 16 to 32 blocks at most.
constexpr std::uint64_t smallest_good_block = 64;

// The largest multiple of `step` up to `limit` that divides `size`, or zero.
std::uint64_t largest_divisor(std::uint64_t size, std::uint64_t limit, std::uint64_t step = 1) {
  if (size % step != 0) return 0;
  std::uint64_t divisor = std::min(size, limit) / step * step;
  while (divisor != 0 && size % divisor != 0) divisor -= step;
  return divisor;
}

std::uint64_t choose_row(std::uint64_t width, std::uint64_t preferred) {
  if (width <= preferred) return width;
  for (std::uint64_t step = 64; step >= narrowest_full_row; step /= 2)
    if (const std::uint64_t row = largest_divisor(width, preferred, step)) return row;
  const std::uint64_t row = largest_divisor(width, preferred);
  return row >= narrowest_full_row ? row : largest_divisor(width, chosen_limits.items);
}

compiler::Extent divide_range(const compiler::Extent& global, std::uint64_t items, std::uint64_t row_items) {
  const std::uint64_t x = choose_row(global[0], row_items);
  const std::uint64_t rows = std::max<std::uint64_t>(items / x, 1);
  const std::uint64_t y = largest_divisor(global[1], rows);
  return {x, y, largest_divisor(global[2], std::min(rows / y, chosen_limits.sizes[2]))};
}

compiler::Extent divide_within(const compiler::Extent& global, std::uint64_t most_items) {
  return divide_range({largest_divisor(global[0], most_items), global[1], global[2]}, most_items, most_items);
}

std::uint64_t items_in(const compiler::Extent& size) { return size[0] * size[1] * size[2]; }

// Whether blocks of this size can fill a multiprocessor, with few lanes idle.
bool suits_a_gpu(const compiler::Extent& local) {
  const std::uint64_t items = items_in(local);
  return items >= smallest_good_block && 8 * items >= 7 * round_up(items, preferred_group_multiple);
}

compiler::Extent extent_of(const std::size_t* sizes, cl_uint dimensions, std::uint64_t unused) {
  return {sizes[0], dimensions > 1 ? sizes[1] : unused, dimensions > 2 ? sizes[2] : unused};
}

void check_local_size(const compiler::Extent& local, const compiler::Extent& global, const compiler::KernelInfo& kernel,
                      const platform::GroupLimits& limits) {
  for (std::size_t i = 0; i < local.size(); ++i) {
    require(local[i] != 0, CL_INVALID_WORK_GROUP_SIZE, "the local size is zero in dimension {}", i);
    require(local[i] <= limits.sizes[i], CL_INVALID_WORK_ITEM_SIZE,
            "local size {} is over the limit of {} in dimension {}", local[i], limits.sizes[i], i);
    require(!kernel.needs_uniform_groups || global[i] % local[i] == 0, CL_INVALID_WORK_GROUP_SIZE,
            "local size {} does not divide global size {} in dimension {}", local[i], global[i], i);
  }
  const std::uint64_t items = items_in(local);
  require(items <= limits.items, CL_INVALID_WORK_GROUP_SIZE, "a group of {} work-items is over the limit of {}", items,
          limits.items);
  if (const auto& required = kernel.required_local_size)
    require(local == *required, CL_INVALID_WORK_GROUP_SIZE, "kernel '{}' requires the local size ({}, {}, {})",
            kernel.name, (*required)[0], (*required)[1], (*required)[2]);
}

}  // namespace

std::size_t most_items_in_group(const compiler::KernelInfo& kernel, const platform::Device& device) {
  const std::size_t most = device.group_limits.items;
  if (!kernel.shares_in_groups) return most;
  const auto [x, y, z] = kernel.required_local_size.value_or(compiler::Extent{});
  return std::min({most, std::max(x * y * z, most_sharing_items),
                   std::bit_floor(group_private_bytes / std::max<std::size_t>(kernel.private_bytes, 1))});
}

std::optional<compiler::LaunchHeader> checked_range(const NdRange& range, const compiler::KernelInfo& kernel,
                                                    const platform::Device& device) {
  require(range.dimensions >= 1 && range.dimensions <= 3, CL_INVALID_WORK_DIMENSION,
          "a range has 1, 2 or 3 dimensions, not {}", range.dimensions);
  if (!range.global || std::count(range.global, range.global + range.dimensions, 0) > 0) return std::nullopt;

  compiler::LaunchHeader header{.dimensions = range.dimensions};
  header.global_size = extent_of(range.global, range.dimensions, 1);
  if (range.offset) header.global_offset = extent_of(range.offset, range.dimensions, 0);
  std::uint64_t items = 1;
  for (std::size_t i = 0; i < range.dimensions; ++i) {
    require(header.global_offset[i] <= SIZE_MAX - header.global_size[i], CL_INVALID_GLOBAL_OFFSET,
            "offset {} and size {} overflow size_t", header.global_offset[i], header.global_size[i]);
    require(!__builtin_mul_overflow(items, header.global_size[i], &items), CL_INVALID_GLOBAL_WORK_SIZE,
            "the number of work-items overflows size_t");
  }

  const bool any_size_will_do = !kernel.sees_groups && !kernel.counts_groups && !kernel.required_local_size;
  const auto choose = [&] {
    return device.has_gpu ? choose_block_size(header.global_size, device.compute_units, !any_size_will_do)
                          : choose_local_size(header.global_size);
  };
  if (range.local || kernel.required_local_size) {
    header.local_size = range.local ? extent_of(range.local, range.dimensions, 1) : *kernel.required_local_size;
    check_local_size(header.local_size, header.global_size, kernel, device.group_limits);
    if (device.has_gpu && any_size_will_do && !suits_a_gpu(header.local_size)) header.local_size = choose();
  } else {
    header.local_size = choose();
    const std::uint64_t most = std::max<std::uint64_t>(most_items_in_group(kernel, device), 1);
    if (items_in(header.local_size) > most) header.local_size = divide_within(header.global_size, most);
  }
  require(!kernel.shares_in_groups || kernel.private_bytes * items_in(header.local_size) <= group_private_bytes,
          CL_OUT_OF_RESOURCES, "a group of kernel '{}' has {} bytes of private variables, and the limit is {}",
          kernel.name, kernel.private_bytes * items_in(header.local_size), group_private_bytes);
  for (std::size_t i = 0; i < range.dimensions; ++i)
    header.group_count[i] = divide_up(header.global_size[i], header.local_size[i]);
  return header;
}

compiler::Extent choose_local_size(const compiler::Extent& global) {
  return divide_range(global, preferred_items, preferred_items);
}

compiler::Extent choose_block_size(const compiler::Extent& global, std::uint32_t compute_units, bool must_divide) {
  std::uint64_t items = preferred_items;
  while (items > smallest_good_block && items_in(global) / items < 2 * std::uint64_t{compute_units}) items /= 2;
  // Several short rows share more of a stencil's or a product's loads than one long one.
  const std::uint64_t row_items = global[1] * smallest_good_block >= items ? smallest_good_block : items;
  const compiler::Extent tile = divide_range(global, items, row_items);
  if (suits_a_gpu(tile) && items_in(tile) <= items) return tile;
  const compiler::Extent rows = divide_range(global, items, items);
  if (must_divide || (suits_a_gpu(rows) && items_in(rows) <= items)) return rows;
  const std::uint64_t x = std::min(global[0], row_items), y = std::min(global[1], items / x);
  return {x, y, std::min({global[2], items / x / y, chosen_limits.sizes[2]})};
}

}  // namespace heddle::icd
