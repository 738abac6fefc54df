// Messages over a socket, which may block or not.
#pragma once

#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <deque>
#include <optional>

#include "mpi/message.h"
#include "mpi/socket.h"

namespace heddle::mpi {

// One thread may send while another receives.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  const Descriptor& socket() const { return socket_; }
  bool is_closed() const { return is_closed_; }
  bool has_unsent() const { return !unsent_.empty(); }
  void close() { socket_ = Descriptor(); }

  void send(Message message) {
    unsent_.push_back(std::move(message));
    flush();
  }

  void flush() {
    const auto write = [&](std::byte* from, std::size_t bytes) {
      return ::send(socket_.number(), from, bytes, MSG_NOSIGNAL);
    };
    while (has_unsent() && (is_closed_ || pass(unsent_.front().bytes(), sent_, write))) unsent_.pop_front();
  }

  // Nothing if it is closed, or would block.
  std::optional<Message> receive() {
    const auto read = [&](std::byte* to, std::size_t bytes) { return recv(socket_.number(), to, bytes, 0); };
    if (!arriving_ && pass(std::as_writable_bytes(std::span(&header_, 1)), received_, read)) arriving_.emplace(header_);
    if (!arriving_ || !pass(arriving_->body(), received_, read)) return std::nullopt;
    return std::exchange(arriving_, std::nullopt);
  }

 private:
  // Goes on from `done`, and resets that once all have passed.
  bool pass(std::span<std::byte> bytes, std::size_t& done, const auto& move) {
    while (done < bytes.size()) {
      const ssize_t moved = move(&bytes[done], bytes.size() - done);
      if (moved > 0) {
        done += static_cast<std::size_t>(moved);
      } else if (moved == 0 || errno != EINTR) {
        if (moved == 0 || errno != EAGAIN) is_closed_ = true;
        return false;
      }
    }
    done = 0;
    return true;
  }

  Descriptor socket_;
  std::atomic<bool> is_closed_ = false;
  std::deque<Message> unsent_;
  std::size_t sent_ = 0;
  Header header_;
  std::optional<Message> arriving_;
  std::size_t received_ = 0;
};

}  // namespace heddle::mpi
