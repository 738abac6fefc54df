#include "icd/core/nd_range.h"

#include "icd/core/capabilities.h"
#include "icd/core/error.h"
#include "support/arithmetic.h"

namespace heddle::icd {
namespace {

constexpr std::uint64_t preferred_items = 256;
constexpr std::uint64_t narrowest_full_row = 16;  // Floats in an AVX-512 register.

// The largest multiple of `step` up to `limit` that divides `size`, or zero.
std::uint64_t largest_divisor(std::uint64_t size, std::uint64_t limit, std::uint64_t step = 1) {
  if (size % step != 0) return 0;
  std::uint64_t divisor = std::min(size, limit) / step * step;
  while (divisor != 0 && size % divisor != 0) divisor -= step;
  return divisor;
}

std::uint64_t choose_row(std::uint64_t width) {
  if (width <= preferred_items) return width;
  for (std::uint64_t step = 64; step >= narrowest_full_row; step /= 2)
    if (const std::uint64_t row = largest_divisor(width, preferred_items, step)) return row;
  const std::uint64_t row = largest_divisor(width, preferred_items);
  return row >= narrowest_full_row ? row : largest_divisor(width, max_work_group_size);
}

compiler::Extent extent_of(const std::size_t* sizes, cl_uint dimensions, std::uint64_t unused) {
  compiler::Extent extent{unused, unused, unused};
  std::copy_n(sizes, dimensions, extent.begin());
  return extent;
}

void check_local_size(const compiler::Extent& local, const compiler::Extent& global,
                      const compiler::KernelInfo& kernel) {
  for (std::size_t i = 0; i < local.size(); ++i) {
    require(local[i] != 0, CL_INVALID_WORK_GROUP_SIZE, "the local size is zero in dimension {}", i);
    require(local[i] <= max_work_item_sizes[i], CL_INVALID_WORK_ITEM_SIZE,
            "local size {} is over the limit of {} in dimension {}", local[i], max_work_item_sizes[i], i);
    require(!kernel.needs_uniform_groups || global[i] % local[i] == 0, CL_INVALID_WORK_GROUP_SIZE,
            "local size {} does not divide global size {} in dimension {}", local[i], global[i], i);
  }
  const std::uint64_t items = local[0] * local[1] * local[2];
  require(items <= max_work_group_size, CL_INVALID_WORK_GROUP_SIZE, "a group of {} work-items is over the limit of {}",
          items, max_work_group_size);
  if (const auto& required = kernel.required_local_size)
    require(local == *required, CL_INVALID_WORK_GROUP_SIZE, "kernel '{}' requires the local size ({}, {}, {})",
            kernel.name, (*required)[0], (*required)[1], (*required)[2]);
}

}  // namespace

std::optional<compiler::LaunchHeader> checked_range(const NdRange& range, const compiler::KernelInfo& kernel) {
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

  if (range.local || kernel.required_local_size) {
    header.local_size = range.local ? extent_of(range.local, range.dimensions, 1) : *kernel.required_local_size;
    check_local_size(header.local_size, header.global_size, kernel);
  } else {
    header.local_size = choose_local_size(header.global_size);
  }
  for (std::size_t i = 0; i < range.dimensions; ++i)
    header.group_count[i] = divide_up(header.global_size[i], header.local_size[i]);
  return header;
}

compiler::Extent choose_local_size(const compiler::Extent& global) {
  const std::uint64_t x = choose_row(global[0]);
  const std::uint64_t rows = std::max<std::uint64_t>(preferred_items / x, 1);
  const std::uint64_t y = largest_divisor(global[1], rows);
  return {x, y, largest_divisor(global[2], std::min(rows / y, max_work_item_sizes[2]))};
}

}  // namespace heddle::icd
