// Messages between the ranks of a run. This is all of Heddle that calls MPI.
#pragma once

#include <poll.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpi/message.h"

namespace heddle::mpi {

// What the MPI library says that it is. MPI need not have been started.
std::string library_version();

// Only the thread that makes it may call anything but `send`. An error in MPI ends the run.
class Network {
 public:
  Network();
  ~Network();

  HostId own_host() const;
  std::size_t hosts() const;
  // As the host knows itself. Where ranks share a host, the second has "#2" added, and so on.
  const std::string& name(HostId host) const;
  // If the ranks are not all of one version, a message that names one that differs. They may then only `finish`.
  std::optional<std::string> mismatch() const;

  // To the host in its header. Those for one host arrive in order.
  void send(Message message);
  // Moves messages along, and gives those that have arrived to `deliver`. Throws if a host has long been silent.
  void exchange(const std::function<void(Message)>& deliver);
  // MPI has no way to wait but to spin. So this sleeps until something is sent or `watched` has an event, or for a time
  // that grows as the network stays quiet.
  void rest(std::vector<pollfd>& watched);

  // Every rank calls it, once nothing more matters.
  void finish();

 private:
  struct State;

  void beat();

  std::unique_ptr<State> state_;
};

}  // namespace heddle::mpi
