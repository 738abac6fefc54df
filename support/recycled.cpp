// Each thread keeps up to two batches of free blocks of each size. Whole batches pass through a shared depot, from the
// threads that end tasks to those that submit them.
#include "support/recycled.h"

#include <pthread.h>

#include <array>
#include <mutex>
#include <new>
#include <utility>

namespace heddle {
namespace {

constexpr std::size_t size_step = 64;
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::size_t size_count = 0;  // Sanitizers must see each object's whole life.
#else
constexpr std::size_t size_count = 32;
#endif
constexpr std::size_t batch_blocks = 32;
constexpr std::size_t most_batches = 128;  // Twice what a queue holds before its submitter is made to wait.

struct Block {
  Block* next;
  Block* next_batch;  // Of a batch's first block, in the depot.
};

void free_all(Block* blocks) {
  while (blocks) ::operator delete(std::exchange(blocks, blocks->next));
}

class Depot {
 public:
  Block* take() {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || !batches_) return nullptr;
    --count_;
    return std::exchange(batches_, batches_->next_batch);
  }

  void give(Block* batch) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && count_ < most_batches) {
      ++count_;
      batch->next_batch = std::exchange(batches_, batch);
      return;
    }
    free_all(batch);
  }

 private:
  std::mutex mutex_;  // Guards the rest. Never waited for, since a forked child may find it locked for good.
  Block* batches_ = nullptr;
  std::size_t count_ = 0;
};

struct Shelf {
  Block* blocks = nullptr;
  std::size_t count = 0;
  Block* whole_batch = nullptr;
};

struct Shelves {
  std::array<Shelf, size_count> by_size;
  bool is_cleared_at_exit = false;
};

// Neither has a destructor, so they also serve exit handlers.
constinit std::array<Depot, size_count> depots;
constinit thread_local Shelves own;

void clear_at_thread_exit() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* /*shelves*/) {
      for (const Shelf& shelf : std::exchange(own, {}).by_size)
        for (Block* blocks : {shelf.blocks, shelf.whole_batch}) free_all(blocks);
    });
    return made;
  }();
  pthread_setspecific(key, &own);
  own.is_cleared_at_exit = true;
}

Shelf& own_shelf(std::size_t size) {
  Shelves& shelves = own;
  if (!shelves.is_cleared_at_exit) clear_at_thread_exit();
  return shelves.by_size[size];
}

}  // namespace

void* Recycled::operator new(std::size_t bytes) {
  const std::size_t size = (bytes - 1) / size_step;
  if (size >= size_count) return ::operator new(bytes);
  Shelf& shelf = own_shelf(size);
  if (!shelf.blocks) {
    shelf.blocks = shelf.whole_batch ? std::exchange(shelf.whole_batch, nullptr) : depots[size].take();
    if (!shelf.blocks) return ::operator new((size + 1) * size_step);
    shelf.count = batch_blocks;
  }
  --shelf.count;
  return std::exchange(shelf.blocks, shelf.blocks->next);
}

void Recycled::operator delete(void* object, std::size_t bytes) noexcept {
  const std::size_t size = (bytes - 1) / size_step;
  if (size >= size_count) return ::operator delete(object);
  Shelf& shelf = own_shelf(size);
  if (shelf.count == batch_blocks) {
    if (shelf.whole_batch) depots[size].give(shelf.whole_batch);
    shelf = {.whole_batch = shelf.blocks};
  }
  shelf.blocks = new (object) Block{shelf.blocks};
  ++shelf.count;
}

}  // namespace heddle
