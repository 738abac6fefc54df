#include "tests/bundle/archive.h"

#include <sys/auxv.h>
#include <unistd.h>
#include <unzip.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>

namespace heddle::bundle {

void unpack_into(const fs::path& folder) {
  const std::string damaged = "this bundle is damaged; copy it again";
  const auto* self = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::unique_ptr<void, decltype(&unzClose)> archive(unzOpen64(self), unzClose);
  require(archive != nullptr, damaged);
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    std::array<char, 256> name{};
    unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(), name.size() - 1, nullptr, 0, nullptr, 0);
    require(unzOpenCurrentFile(archive.get()) == UNZ_OK, damaged);
    const fs::path path = folder / fs::path(name.data()).filename();
    std::ofstream file(path, std::ios::binary);
    std::array<char, 1 << 16> chunk{};
    int count = 0;
    while ((count = unzReadCurrentFile(archive.get(), chunk.data(), chunk.size())) > 0) file.write(chunk.data(), count);
    require(count == 0 && unzCloseCurrentFile(archive.get()) == UNZ_OK, damaged);
    require(file.flush().good(), "cannot write " + path.string() + "; set TMPDIR to a folder with room");
    fs::permissions(path, fs::perms::owner_all);
    require(access(path.c_str(), X_OK) == 0, "cannot run " + path.string() + "; set TMPDIR to a folder that allows it");
  }
  require(status == UNZ_END_OF_LIST_OF_FILE, damaged);
}

std::vector<fs::path> files_in(const fs::path& folder, const std::string& extension) {
  std::vector<fs::path> paths;
  for (const auto& file : fs::directory_iterator(folder))
    if (file.path().extension() == "." + extension) paths.push_back(file.path());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace heddle::bundle
