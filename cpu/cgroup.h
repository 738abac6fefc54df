// The limits that the process's control groups put on it, as containers and batch systems set them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace heddle::cpu {

struct CgroupLimits {
  std::optional<std::uint64_t> cores;  // The CPU quota, rounded up.
  std::optional<std::uint64_t> memory_bytes;
};

// The tightest limits of the process's groups and their ancestors, in version 1 or 2, read from proc/ and sys/ under
// `root`.
CgroupLimits cgroup_limits(const std::filesystem::path& root = "/");

}  // namespace heddle::cpu
