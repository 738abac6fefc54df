// Random commands on overlapping sub-buffers, several queues and all devices give what running them one by one gives.
#include <array>
#include <deque>
#include <random>

#include "conformance/harness/harness.h"

namespace heddle::conformance {
namespace {

constexpr size_t word = sizeof(cl_uint);
constexpr size_t most_words = 8192;  // Eight pages.

// A root buffer or an array of the host's, with the values that it should hold by now.
struct Store {
  std::vector<cl_uint> model;
  // The array itself, or the memory that a buffer uses. Some platforms align sub-buffers by the host's address.
  alignas(4096) std::array<cl_uint, most_words> host;
  // The commands that later ones on other queues have to wait for, each with its queue.
  std::vector<std::pair<size_t, cl_event>> writer, readers;
};

// Some words of a store.
struct View {
  Store* store;
  size_t first;
  size_t count;
  cl_mem buffer = nullptr;  // Null in an array of the host's.
  size_t offset = 0;        // Words from the start of `buffer`.

  cl_uint* model() const { return &store->model[first]; }
  cl_uint* host() const { return &store->host[first]; }
};

class Sequences : public Fixture, public testing::WithParamInterface<unsigned> {
 public:
  Sequences() {
    const std::vector<cl_device_id> devices = all_devices();
    context = context_of(devices);
    queue = new_queue();
    for (size_t i = 0; i <= unordered; ++i) {
      const cl_command_queue_properties flags = i == unordered ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
      queues_.emplace_back(clCreateCommandQueue(context, devices[i % devices.size()], flags, Checked()));
    }
    const Program program = build(R"(
      kernel void blend(global uint* to, global const uint* from, uint salt) {
        to[get_global_id(0)] = to[get_global_id(0)] * 3 + from[get_global_id(0)] + salt;
      }
      kernel void sparse(global uint* to, global const uint* from, uint salt) {
        uint value = from[get_global_id(0)];
        if (value % 3 == 0) to[get_global_id(0)] = value ^ salt;
      })");
    blend_ = kernel_of(program, "blend");
    sparse_ = kernel_of(program, "sparse");

    const size_t step = base_alignment() / word, words = 8 * step;
    for (size_t i = 0; i < std::size(stores_); ++i) {
      Store& store = stores_[i];
      store.model = tabulate<cl_uint>(words, [&](size_t) { return random_(); });
      std::ranges::copy(store.model, store.host.begin());
      if (i >= roots) continue;
      const cl_mem_flags flags = i == 0 ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
      cl_mem root = owned_.emplace_back(clCreateBuffer(context, flags, words * word, store.host.data(), Checked()));
      buffers_.push_back({&store, 0, words, root});
      for (int j = 0; j < 4; ++j) {
        const size_t first = below(7) * step, count = step + below(words - first - step + 1);
        buffers_.push_back({&store, first, count, owned_.emplace_back(sub_buffer(root, first * word, count * word))});
      }
    }
  }

  void step() {
    if (below(4) == 0) current_ = below(queues_.size());
    const View a = any_buffer();
    const View b = any_buffer();
    switch (below(16)) {
      case 0: return fill(part_of(a));
      case 1:
      case 2: return copy(a, b);
      case 3: return copy_rectangle(a, b);
      case 4:
      case 5: return transfer(part_of(a));
      case 6: return below(3) == 0 ? map(part_of(a)) : migrate(a);
      case 7: return below(2) == 0 ? close_gate() : open_gates();
      default: return launch_kernel(a, a.store == b.store ? a : b);
    }
  }

  void finish_and_compare() {
    open_gates();
    for (const Queue& each : queues_) check(clFinish(each));
    for (const View& view : buffers_)
      EXPECT_EQ(read<cl_uint>(view.buffer), std::vector(view.model(), view.model() + view.count));
    for (size_t i = roots; i < std::size(stores_); ++i)
      EXPECT_THAT(stores_[i].model, testing::ElementsAreArray(stores_[i].host.data(), stores_[i].model.size()));
  }

 private:
  static constexpr size_t roots = 4, unordered = 3;

  size_t below(size_t limit) { return random_() % limit; }
  View any_buffer() { return buffers_[below(buffers_.size())]; }
  View part_of(View view, size_t count = 0) {
    if (count == 0) count = below(3) == 0 ? view.count : 1 + below(view.count);
    const size_t skipped = below(view.count - count + 1);
    return {view.store, view.first + skipped, count, view.buffer, view.offset + skipped};
  }

  // Calls enqueue(queue, wait_count, waits, event) with just the waits that the specification asks for: none on
  // commands of the same in-order queue.
  template <class Enqueue>
  void submit(Store* from, Store* to, Enqueue enqueue) {
    std::vector<cl_event> waits = std::exchange(next_waits_, {});
    const auto follow = [&](const auto& commands) {
      for (const auto& [on, event] : commands)
        if (on != current_ || on == unordered) waits.push_back(event);
    };
    if (from) follow(from->writer);
    if (to) follow(to->writer), follow(to->readers);
    Event& event = events_.emplace_back();
    check(enqueue(queues_[current_].get(), static_cast<cl_uint>(waits.size()), waits.empty() ? nullptr : waits.data(),
                  event.out()));
    check(clFlush(queues_[current_]));
    if (from) from->readers.emplace_back(current_, event);
    if (to) to->writer = {{current_, event}}, to->readers.clear();
  }

  void close_gate() { next_waits_.push_back(gates_.emplace_back(events_.emplace_back(user_event()))); }
  void open_gates() {
    std::ranges::shuffle(gates_, random_);
    for (cl_event gate : std::exchange(gates_, {})) complete(gate);
  }

  void launch_kernel(const View& to, const View& from) {
    const View items = part_of({to.store, 0, std::min(to.count, from.count)});
    const bool is_sparse = below(3) == 0;
    const auto salt = static_cast<cl_uint>(random_());
    cl_kernel chosen = is_sparse ? sparse_ : blend_;
    set_arguments(chosen, to.buffer, from.buffer, salt);
    submit(from.store, to.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueNDRangeKernel(on, chosen, 1, &items.first, &items.count, nullptr, events...);
    });
    for (size_t i = items.first; i < items.first + items.count; ++i) {
      const cl_uint old = to.model()[i], value = from.model()[i];
      to.model()[i] = !is_sparse ? old * 3 + value + salt : value % 3 == 0 ? value ^ salt : old;
    }
  }

  void fill(const View& to) {
    const auto value = static_cast<cl_uint>(random_());
    submit(nullptr, to.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueFillBuffer(on, to.buffer, &value, word, to.offset * word, to.count * word, events...);
    });
    std::fill_n(to.model(), to.count, value);
  }

  void copy(const View& source, const View& destination) {
    const size_t count = 1 + below(std::min(source.count, destination.count));
    const View from = part_of(source, count), to = part_of(destination, count);
    if (from.store == to.store && from.first < to.first + count && to.first < from.first + count) return;
    submit(from.store, to.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueCopyBuffer(on, from.buffer, to.buffer, from.offset * word, to.offset * word, count * word,
                                 events...);
    });
    std::copy_n(from.model(), count, to.model());
  }

  // Four rows of two words, three apart in the source and five in the destination.
  void copy_rectangle(const View& source, const View& destination) {
    if (source.store == destination.store) return;
    const View from = part_of(source, 12), to = part_of(destination, 20);
    const size_t from_origin[] = {from.offset * word, 0, 0}, to_origin[] = {to.offset * word, 0, 0};
    const size_t region[] = {2 * word, 4, 1};
    submit(from.store, to.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueCopyBufferRect(on, from.buffer, to.buffer, from_origin, to_origin, region, 3 * word, 0, 5 * word,
                                     0, events...);
    });
    for (size_t row = 0; row < 4; ++row) std::copy_n(from.model() + 3 * row, 2, to.model() + 5 * row);
  }

  // A non-blocking read into, or write from, one of the host's arrays.
  void transfer(const View& view) {
    Store& array = stores_[roots + below(std::size(stores_) - roots)];
    const View host = part_of({&array, 0, array.model.size()}, view.count);
    const bool reads = below(2) == 0;
    const View &from = reads ? view : host, &to = reads ? host : view;
    submit(from.store, to.store, [&](cl_command_queue on, auto... events) {
      const size_t offset = view.offset * word, bytes = view.count * word;
      return reads ? clEnqueueReadBuffer(on, view.buffer, CL_FALSE, offset, bytes, host.host(), events...)
                   : clEnqueueWriteBuffer(on, view.buffer, CL_FALSE, offset, bytes, host.host(), events...);
    });
    std::copy_n(from.model(), view.count, to.model());
  }

  void migrate(const View& view) {
    const cl_mem_migration_flags flags = below(2) == 0 ? CL_MIGRATE_MEM_OBJECT_HOST : 0;
    submit(nullptr, view.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueMigrateMemObjects(on, 1, &view.buffer, flags, events...);
    });
  }

  void map(const View& view) {
    constexpr cl_map_flags choices[] = {CL_MAP_READ, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    const cl_map_flags flags = choices[below(std::size(choices))];
    cl_uint* mapped = nullptr;
    open_gates();
    submit(nullptr, view.store, [&](cl_command_queue on, auto... events) {
      cl_int status = CL_SUCCESS;
      mapped = static_cast<cl_uint*>(clEnqueueMapBuffer(on, view.buffer, CL_TRUE, flags, view.offset * word,
                                                        view.count * word, events..., &status));
      return status;
    });
    if ((flags & CL_MAP_READ) != 0) EXPECT_TRUE(std::equal(mapped, mapped + view.count, view.model()));
    for (size_t i = 0; flags != CL_MAP_READ && i < view.count; i += flags == CL_MAP_WRITE_INVALIDATE_REGION ? 1 : 3)
      mapped[i] = view.model()[i] = static_cast<cl_uint>(random_());
    submit(nullptr, view.store, [&](cl_command_queue on, auto... events) {
      return clEnqueueUnmapMemObject(on, view.buffer, mapped, events...);
    });
  }

  std::mt19937 random_{GetParam()};
  Store stores_[roots + 2];
  std::vector<Queue> queues_;
  size_t current_ = 0;
  Kernel blend_, sparse_;
  std::vector<Memory> owned_;
  std::vector<View> buffers_;
  std::deque<Event> events_;
  std::vector<cl_event> gates_, next_waits_;
};

TEST_P(Sequences, MatchASequentialModel) {
  for (int round = 0; round < 10 && !HasFailure(); ++round) {
    for (int i = 0; i < 150; ++i) step();
    finish_and_compare();
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, Sequences, testing::Range(0U, 8U));

}  // namespace
}  // namespace heddle::conformance
