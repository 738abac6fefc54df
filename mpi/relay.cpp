#include "mpi/relay.h"

#include <fmt/format.h>

#include <map>

#include "mpi/channel.h"

namespace heddle::mpi {
namespace {

using namespace std::chrono_literals;

constexpr SessionId launcher{0};
constexpr Duration patience_for_launcher = 30s;
// So that a process which sends without pause does not keep the others, or its own answers, waiting.
constexpr int max_messages_in_a_turn = 16;

class Relay {
 public:
  explicit Relay(Network& network) : network_(network) {}

  void run(std::string_view name) {
    while (offers_.size() + 1 < network_.hosts()) take_turn();
    for (auto& [host, offer] : offers_)
      while (offer.has_more()) {
        const std::span field = offer.take_list<std::byte>();
        offered_.emplace_back(field.begin(), field.end());
      }
    listener_ = listen_as(name);
    const Clock::time_point deadline = Clock::now() + patience_for_launcher;
    for (; sessions_begun_ == 0; take_turn())
      if (Clock::now() > deadline)
        throw std::runtime_error(
            fmt::format("`heddle run` must be started on {}, the first host", network_.name(home)));
    while (sessions_.contains(launcher)) take_turn();
    tell_all({Kind::stop});
  }

 private:
  void tell_all(Header header) {
    for (std::uint32_t host = 1; host < network_.hosts(); ++host) {
      header.host = HostId(host);
      network_.send(Message(header));
    }
  }

  Message welcome() const {
    Message made = Message({Kind::welcome}).put_list(version);
    for (const std::vector<std::byte>& field : offered_) made.put_list(field);
    return made;
  }

  void deliver(Message message) {
    const Header header = message.header();
    if (header.kind == Kind::offer)
      offers_.emplace(header.host, std::move(message));
    else if (const auto session = sessions_.find(header.session); session != sessions_.end())
      session->second.send(std::move(message));
  }

  // Returns whether it is still there.
  bool serve(SessionId session, Channel& channel) {
    channel.flush();
    for (int count = 0; count < max_messages_in_a_turn; ++count) {
      std::optional<Message> message = channel.receive();
      if (!message) break;
      message->header().session = session;
      network_.send(std::move(*message));
    }
    if (channel.is_closed()) tell_all({.kind = Kind::leave, .session = session});
    return !channel.is_closed();
  }

  void take_turn() {
    network_.exchange([&](Message message) { deliver(std::move(message)); });
    std::vector<pollfd> watched{{listener_.number(), POLLIN}};
    for (const auto& [session, channel] : sessions_)
      watched.push_back({channel.socket().number(), static_cast<short>(POLLIN | (channel.has_unsent() ? POLLOUT : 0))});
    network_.rest(watched);
    auto events = watched.begin() + 1;
    for (auto next = sessions_.begin(); next != sessions_.end(); ++events)
      next = events->revents == 0 || serve(next->first, next->second) ? std::next(next) : sessions_.erase(next);
    if (watched.front().revents == 0) return;
    if (Descriptor socket = accept_from(listener_))
      sessions_.emplace(SessionId(sessions_begun_++), std::move(socket)).first->second.send(welcome());
  }

  Network& network_;
  std::map<HostId, Message> offers_;
  std::vector<std::vector<std::byte>> offered_;  // Their fields.
  Descriptor listener_;
  std::map<SessionId, Channel> sessions_;
  std::uint32_t sessions_begun_ = 0;
};

}  // namespace

void relay(Network& network, std::string_view run) { Relay(network).run(run); }

}  // namespace heddle::mpi
