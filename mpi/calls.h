// Messages that await answers, and transfers as runs of them.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "mpi/message.h"

namespace heddle::mpi {

// From any thread.
class Calls {
 public:
  explicit Calls(std::function<void(Message)> send) : send_(std::move(send)) {}

  // The future throws Declined or std::runtime_error if that is the answer.
  std::future<Message> begin(Message call);
  Message make(Message call) { return begin(std::move(call)).get(); }
  void take_answer(Message answer);
  void fail_all(const std::string& reason);  // And all later ones.

  // A transfer goes in chunks, a few at a time, so that little is buffered and other messages can pass. These return
  // or throw only once every chunk has been answered. `device` is a header for the far end; ranges are offsets from
  // `origin` there. The functions are called for parts of the ranges.
  using Carry = std::function<void(Range, std::byte*)>;
  void write(Header device, DeviceAddress origin, std::span<const Range> ranges, const Carry& fill);
  void read(Header device, DeviceAddress origin, std::span<const Range> ranges, const Carry& store);

 private:
  void transfer(const Header& header, DeviceAddress origin, std::span<const Range> ranges, const Carry& carry);

  const std::function<void(Message)> send_;
  std::mutex mutex_;  // Guards the rest.
  std::uint64_t begun_ = 0;
  std::map<CallId, std::promise<Message>> open_;
  std::exception_ptr failure_;
};

// A chunk's bytes are one field, with its ranges end to end. These call `carry` for each range, and its place there.
void put_chunk(Message& message, std::span<const Range> ranges, const Calls::Carry& carry);
void take_chunk(Message& message, std::span<const Range> ranges, const Calls::Carry& carry);

}  // namespace heddle::mpi
