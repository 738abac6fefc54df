#include "runtime/trace/growing_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

namespace heddle::runtime {
namespace {

// Each is the offset of a byte that is locked.
enum class Right : off_t { to_use, to_write };

bool set_lock(int descriptor, Right right, short type, int command = F_OFD_SETLKW) {
  struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(right), .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(descriptor, command, &lock)) == 0;
}

// Gives an errno, or 0.
int write_at(int descriptor, std::string_view text, off_t offset) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(descriptor, text.data(), text.size(), offset));
    if (written < 0) return errno;
    text.remove_prefix(static_cast<std::size_t>(written));
    offset += written;
  }
  return 0;
}

void throw_if(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category());
}

}  // namespace

GrowingFile::GrowingFile(const std::filesystem::path& path)
    : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw_if(errno);
  if (lseek(descriptor_, 0, SEEK_END) < 0) {
    close(descriptor_);
    throw_if(ESPIPE);
  }
  if (set_lock(descriptor_, Right::to_use, F_WRLCK, F_OFD_SETLK)) ftruncate(descriptor_, 0);
  set_lock(descriptor_, Right::to_use, F_RDLCK);
}

GrowingFile::~GrowingFile() { close(descriptor_); }

// On a high number, which neither a shell's redirection nor a closed standard stream will take.
void GrowingFile::keep_across_exec() const {
  if (fcntl(descriptor_, F_DUPFD, 100) < 0) throw_if(errno);
}

void GrowingFile::append(const Syntax& syntax, std::string_view entries) const {
  const std::string more = std::string(entries).append(syntax.trailer);
  const std::string first = std::string(syntax.header) + more.substr(entries.empty() ? 0 : syntax.separator.size());
  rlimit limit{};  // Passing it would raise a signal.
  getrlimit(RLIMIT_FSIZE, &limit);
  const auto most = static_cast<off_t>(std::min<rlim_t>(limit.rlim_cur, max_bytes));

  set_lock(descriptor_, Right::to_write, F_WRLCK);
  const off_t size = lseek(descriptor_, 0, SEEK_END);
  const off_t end = size - std::ssize(syntax.trailer);
  const auto& [text, offset] = end > std::ssize(syntax.header) ? std::pair(&more, end) : std::pair(&first, off_t{0});
  const int error = offset + std::ssize(*text) > most ? EFBIG : write_at(descriptor_, *text, offset);
  if (error != 0 && ftruncate(descriptor_, size) == 0 && end >= 0) write_at(descriptor_, syntax.trailer, end);
  set_lock(descriptor_, Right::to_write, F_UNLCK);
  throw_if(error);
}

}  // namespace heddle::runtime
