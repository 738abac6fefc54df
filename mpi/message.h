// What passes between a program and the workers. All of them are one version of Heddle, so values travel as their
// bytes.
#pragma once

#include <algorithm>
#include <boost/container/vector.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "compiler/compiler.h"
#include "mpi/links.h"
#include "runtime/backend/accelerator.h"

namespace heddle::mpi {

// The second number counts the changes to this file's meaning.
inline constexpr std::string_view version = "Heddle " HEDDLE_VERSION " (protocol 1)";

using runtime::DeviceAddress;
using SessionId = Id<struct SessionTag>;  // One process of the program.
using DeviceId = Id<struct DeviceTag>;    // On one host: its CPU, and then its GPUs.
enum class CallId : std::uint64_t {};
enum class ProgramId : std::uint64_t {};

// The relay's, which is on the program's host.
inline constexpr HostId home{0};

// Each with its body, and after the arrow that of its answer if it is a call.
enum class Kind : std::uint32_t {
  // For the relay and the network.
  offer,      // For each device of a worker: its Offer, name and model.
  welcome,    // To a session: the version, and the bodies of all the offers.
  heartbeat,  //
  leave,      // The session has ended.
  stop,       // The run has ended.

  // For a host.
  probe,           // Any bytes -> nothing.
  program,         // ProgramId, bitcode.
  forget_program,  // ProgramId.

  // For a device.
  load,      // KernelName -> nothing.
  check,     // KernelName, launch block -> nothing.
  allocate,  // Bytes -> DeviceAddress, or nothing if it is full.
  free,      // DeviceAddress.
  run,       // DeviceAccesses, and then for each operation an Operation and its data -> Duration, if it is known.
  write,     // DeviceAddress, Ranges, their bytes -> nothing.
  read,      // DeviceAddress, Ranges -> their bytes.
  fetch,     // Source, DeviceAddress, Ranges -> nothing.

  // Answers. The last three give a reason.
  done,
  declined,
  failed,
  broken,  // And the device is of no more use.
};

constexpr bool is_answer(Kind kind) { return kind >= Kind::done; }

struct Header {
  Kind kind{};
  HostId host;  // Where it is going or, once it has arrived, where it came from.
  DeviceId device;
  SessionId session;
  CallId call{};
  std::uint64_t body_bytes = 0;
};

struct Offer {
  HostId host;
  DeviceId device;
  std::uint32_t compute_units;
  std::uint32_t clock_mhz;
  std::uint64_t memory_bytes;
};

struct KernelName {
  ProgramId program;
  compiler::KernelId kernel;
  compiler::PtxVariant variant;

  friend auto operator<=>(const KernelName&, const KernelName&) = default;
};

struct Operation {
  enum class Verb : std::uint64_t { launch, copy, fill };  // The data is a launch block, nothing, or a pattern.

  Verb verb;
  KernelName kernel;
  DeviceAddress from;
  DeviceAddress to;
  std::uint64_t bytes;
};

struct Source {
  HostId host;
  DeviceId device;
  DeviceAddress origin;
};

// Transfers go in chunks of at most this, which stay in cache while they are copied.
inline constexpr std::uint64_t chunk_bytes = 256 << 10;

// A header, and fields that are taken in the order in which they were put.
class Message {
 public:
  // Leaves room for the body that the header speaks of.
  explicit Message(const Header& header);
  Message(Message&&) = default;
  Message& operator=(Message&&) = default;
  ~Message();

  Header& header() { return *reinterpret_cast<Header*>(bytes_.data()); }
  std::span<std::byte> bytes() { return {bytes_.data(), bytes_.size()}; }
  std::span<std::byte> body() { return bytes().subspan(sizeof(Header)); }

  template <class... Values>
  Message&& put(const Values&... values) {
    (put_list(std::span(&values, 1)), ...);
    return std::move(*this);
  }
  template <class List>
  Message&& put_list(const List& list) {
    static_assert(std::is_trivially_copyable_v<typename List::value_type>);
    const auto from = std::as_bytes(std::span(list.data(), list.size()));
    std::copy(from.begin(), from.end(), put_room(from.size()).begin());
    return std::move(*this);
  }
  // A field for the caller to fill, before it puts another.
  std::span<std::byte> put_room(std::uint64_t count);

  bool has_more() const { return taken_ < bytes_.size(); }
  template <class Value>
  Value take() {
    return take_list<Value>().front();
  }
  template <class Value>
  std::span<Value> take_list() {
    const std::span field = take_field();
    return {reinterpret_cast<Value*>(field.data()), field.size() / sizeof(Value)};
  }
  std::string take_text() {
    const std::span text = take_list<char>();
    return {text.begin(), text.end()};
  }

 private:
  void grow_to(std::size_t size);
  std::span<std::byte> take_field();

  boost::container::vector<std::byte> bytes_;
  std::size_t taken_ = sizeof(Header);
};

}  // namespace heddle::mpi
