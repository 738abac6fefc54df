#include "mpi/socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <system_error>

namespace heddle::mpi {
namespace {

// bind or connect.
bool attach(decltype(&connect) function, const Descriptor& socket, std::string_view run) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = run.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return function(socket.number(), reinterpret_cast<sockaddr*>(&address),
                  static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) == 0;
}

Descriptor ready_if_same_user(Descriptor socket) {
  constexpr int buffer_bytes = 1 << 20;  // Room for several chunks of a transfer, if the system allows it.
  setsockopt(socket.number(), SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes);
  ucred peer{};
  socklen_t bytes = sizeof peer;
  if (getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) != 0 || peer.uid != geteuid())
    socket = Descriptor();
  return socket;
}

}  // namespace

Descriptor listen_as(std::string_view run) {
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener || !attach(bind, listener, run) || listen(listener.number(), SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot listen for the program");
  return listener;
}

Descriptor accept_from(const Descriptor& listener) {
  return ready_if_same_user(Descriptor(accept4(listener.number(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
}

Descriptor connect_to(std::string_view run) {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return attach(connect, made, run) ? ready_if_same_user(std::move(made)) : Descriptor();
}

}  // namespace heddle::mpi
