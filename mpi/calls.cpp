#include "mpi/calls.h"

#include <deque>
#include <utility>
#include <vector>

#include "support/attempt.h"

namespace heddle::mpi {
namespace {

constexpr std::size_t chunks_in_flight = 16;  // 300 microseconds of a 100 Gb/s link.

// Takes the next chunk off the front of `left`, and then of `rest`.
std::vector<Range> next_chunk(Range& left, std::span<const Range>& rest) {
  std::vector<Range> chunk;
  for (std::uint64_t room = chunk_bytes; room > sizeof(Range) && !(left.empty() && rest.empty());) {
    if (left.empty()) std::tie(left, rest) = std::pair(rest.front(), rest.subspan(1));
    const std::uint64_t bytes = std::min(left.size(), room);
    chunk.push_back({left.begin, left.begin + bytes});
    left.begin += bytes;
    room -= std::min(room, bytes + sizeof(Range));
  }
  return chunk;
}

void carry_each(std::span<const Range> ranges, std::byte* packed, const Calls::Carry& carry) {
  for (const Range range : ranges) carry(range, std::exchange(packed, packed + range.size()));
}

}  // namespace

void put_chunk(Message& message, std::span<const Range> ranges, const Calls::Carry& carry) {
  std::uint64_t bytes = 0;
  for (const Range range : ranges) bytes += range.size();
  carry_each(ranges, message.put_room(bytes).data(), carry);
}

void take_chunk(Message& message, std::span<const Range> ranges, const Calls::Carry& carry) {
  carry_each(ranges, message.take_list<std::byte>().data(), carry);
}

std::future<Message> Calls::begin(Message call) {
  std::promise<Message> promise;
  std::future<Message> answer = promise.get_future();
  std::unique_lock lock(mutex_);
  if (failure_) {
    promise.set_exception(failure_);
    return answer;
  }
  call.header().call = CallId{++begun_};
  open_.emplace(call.header().call, std::move(promise));
  lock.unlock();
  send_(std::move(call));
  return answer;
}

void Calls::take_answer(Message answer) {
  std::unique_lock lock(mutex_);
  auto call = open_.extract(answer.header().call);
  lock.unlock();
  if (!call) return;
  if (answer.header().kind == Kind::done)
    call.mapped().set_value(std::move(answer));
  else if (answer.header().kind == Kind::declined)
    call.mapped().set_exception(std::make_exception_ptr(runtime::Declined(answer.take_text())));
  else
    call.mapped().set_exception(std::make_exception_ptr(std::runtime_error(answer.take_text())));
}

void Calls::fail_all(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  failure_ = std::make_exception_ptr(std::runtime_error(reason));
  for (auto& [id, promise] : std::exchange(open_, {})) promise.set_exception(failure_);
}

void Calls::write(Header device, DeviceAddress origin, std::span<const Range> ranges, const Carry& fill) {
  device.kind = Kind::write;
  transfer(device, origin, ranges, fill);
}

void Calls::read(Header device, DeviceAddress origin, std::span<const Range> ranges, const Carry& store) {
  device.kind = Kind::read;
  transfer(device, origin, ranges, store);
}

void Calls::transfer(const Header& header, DeviceAddress origin, std::span<const Range> ranges, const Carry& carry) {
  std::deque<std::pair<std::vector<Range>, std::future<Message>>> in_flight;
  const std::exception_ptr error = attempt([&] {
    for (Range left;;) {
      for (std::vector<Range> chunk;
           in_flight.size() < chunks_in_flight && !(chunk = next_chunk(left, ranges)).empty();) {
        Message call = Message(header).put(origin).put_list(chunk);
        if (header.kind == Kind::write) put_chunk(call, chunk, carry);
        in_flight.emplace_back(chunk, begin(std::move(call)));
      }
      if (in_flight.empty()) return;
      auto [chunk, pending] = std::move(in_flight.front());
      in_flight.pop_front();
      Message answer = pending.get();
      if (header.kind == Kind::read) take_chunk(answer, chunk, carry);
    }
  });
  for (const auto& [chunk, pending] : in_flight) pending.wait();
  if (error) std::rethrow_exception(error);
}

}  // namespace heddle::mpi
