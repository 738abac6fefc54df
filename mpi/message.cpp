#include "mpi/message.h"

#include <cstring>
#include <mutex>
#include <stdexcept>
#include <utility>
#include <vector>

#include "support/arithmetic.h"

namespace heddle::mpi {
namespace {

using Bytes = boost::container::vector<std::byte>;

// malloc gives a chunk's pages back to the system, and faulting them in again halves a transfer's speed.
constexpr std::size_t spare_bytes = chunk_bytes + 4096;
constexpr std::size_t max_spares = 64;

struct Spares {
  Spares() { buffers.reserve(max_spares); }

  std::mutex mutex;  // Guards buffers. Never waited for, since a forked child may find it locked for good.
  std::vector<Bytes> buffers;
};

Spares* const spares = new Spares;

// A field is its length, and then its bytes up to a multiple of that.
using Length = std::uint64_t;

std::size_t field_bytes(Length length) { return sizeof length + round_up(length, sizeof length); }

}  // namespace

Message::Message(const Header& header) {
  grow_to(sizeof header + header.body_bytes);
  this->header() = header;
}

Message::~Message() {
  if (bytes_.capacity() != spare_bytes) return;
  const std::unique_lock lock(spares->mutex, std::try_to_lock);
  if (lock && spares->buffers.size() < max_spares) spares->buffers.push_back(std::move(bytes_));
}

void Message::grow_to(std::size_t size) {
  if (size > bytes_.capacity() && size > spare_bytes / 2 && size <= spare_bytes) {
    Bytes spare;
    if (const std::unique_lock lock(spares->mutex, std::try_to_lock); lock && !spares->buffers.empty()) {
      spare = std::move(spares->buffers.back());
      spares->buffers.pop_back();
    }
    spare.reserve(spare_bytes);
    spare.assign(bytes_.begin(), bytes_.end());
    bytes_ = std::move(spare);
  }
  bytes_.resize(size, boost::container::default_init);
}

std::span<std::byte> Message::put_room(std::uint64_t count) {
  const std::size_t start = bytes_.size();
  grow_to(start + field_bytes(count));
  std::ranges::fill(bytes().last(sizeof(Length)), std::byte{});
  std::memcpy(&bytes_[start], &count, sizeof(Length));
  header().body_bytes = body().size();
  return bytes().subspan(start + sizeof(Length), count);
}

std::span<std::byte> Message::take_field() {
  if (!has_more()) throw std::logic_error("a message is too short");
  Length length = 0;
  std::memcpy(&length, &bytes_[taken_], sizeof length);
  return bytes().subspan(std::exchange(taken_, taken_ + field_bytes(length)) + sizeof length, length);
}

}  // namespace heddle::mpi
