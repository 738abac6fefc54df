// Files that are trusted only while no other user can write them.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace heddle {

inline bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Whether the open file belongs to this user, and neither its group nor others may write it.
inline bool is_private(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && is_private(status);
}

inline bool is_private_folder(const std::filesystem::path& folder) {
  struct stat status{};
  return stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_private(status);
}

// Makes what is missing of the path, for this user alone. Returns whether the folder is then there and private.
inline bool make_private_folder(const std::filesystem::path& folder) {
  // The standard library would make them with the umask's permissions first.
  std::filesystem::path made;
  for (const std::filesystem::path& part : folder) {
    // Or root, run with a user's HOME, would take that user's cache.
    struct stat above{};
    const bool is_anothers = stat(made.c_str(), &above) == 0 && above.st_uid != 0 && above.st_uid != geteuid();
    made /= part;
    if (!is_anothers || (above.st_mode & S_ISVTX) != 0) mkdir(made.c_str(), S_IRWXU);
  }
  return is_private_folder(folder);
}

}  // namespace heddle
