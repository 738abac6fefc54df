// The untyped calls into the library that the templates make. Built programs depend on these layouts and signatures,
// so a later release may add calls, but must not change these or their structs.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "heddle/error.h"
#include "heddle/task.h"
#include "heddle/view.h"
#include "heddle/workers.h"

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's and OpenCL's own names, so that their headers are not needed.
struct CUstream_st;
struct _cl_command_queue;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)

namespace heddle {
inline namespace v1 {

using CudaStream = CUstream_st*;  // The same type as cudaStream_t and CUstream.

// The work-items of a kernel, in one to three dimensions. With no local size, Heddle chooses one.
struct NdRange {
  std::vector<std::size_t> global;
  std::vector<std::size_t> local = {};
};

namespace detail {

class Root;        // The whole of some data.
class Attachment;  // A reduction, or a second layout.
class Hold;        // An acquisition.
class Program;
class Type;

struct Piece : Geometry {
  std::size_t origin[3];
  std::shared_ptr<Root> root;
};

struct Storage {
  enum class Kind { none, host, device, buffer };
  Kind kind = Kind::none;
  const void* address = nullptr;  // Or the cl_mem.
  std::size_t bytes = 0;
  std::size_t node = 0;
  _cl_command_queue* queue = nullptr;
};

struct Element {
  std::size_t bytes;
  std::size_t alignment;
  enum class Kind { other, integer, real } kind;
  bool is_const;
};

template <class T>
inline constexpr Element element_of{sizeof(T), alignof(T),
                                    std::is_integral_v<T>         ? Element::Kind::integer
                                    : std::is_floating_point_v<T> ? Element::Kind::real
                                                                  : Element::Kind::other,
                                    std::is_const_v<T>};

enum class Mode { value, read, write, read_write, commute, scratch, reduce };

struct Parameter {
  Mode mode;
  // As CUDA functions and OpenCL kernels see it.
  Element element;
  std::size_t rank = 0;
  // For a value that cannot be copied as bytes.
  void (*move)(void* from, void* to) = nullptr;
  void (*destroy)(void* value) = nullptr;
};

struct Argument {
  const Piece* piece = nullptr;
  Attachment* attachment = nullptr;
  void* value = nullptr;  // May be moved from.
};

// An argument as an implementation gets it.
struct Slot {
  void* address;
  Geometry geometry;
};

struct Options {
  int priority = 0;
  std::optional<WorkerKind> kind;
  std::optional<MemoryNode> node;
  std::optional<Worker> worker;
  std::vector<Task> after;
};

// An argument as a split function gets it.
struct Lent {
  Piece piece;
  std::shared_ptr<Attachment> attachment;
  void* value;
};

using Function = std::function<void(CudaStream, const Slot*)>;
using SplitFunction = std::function<void(const Lent*)>;
using Predicate = std::function<bool(const Slot*)>;
using RangeFunction = std::function<NdRange(const Slot*)>;

HEDDLE_API Storage buffer_storage(_cl_command_queue* queue, _cl_mem* buffer);
HEDDLE_API Piece make_data(const Storage& storage, const Element& element, const Geometry& geometry);
HEDDLE_API Piece slice(const Piece& piece, std::size_t axis, std::size_t begin, std::size_t end);
HEDDLE_API std::vector<Piece> split(const Piece& piece, std::size_t axis, std::size_t count);
HEDDLE_API std::vector<Piece> split(const Piece& piece, std::size_t axis, std::span<const std::size_t> sizes);
HEDDLE_API void release(const Piece& piece);
HEDDLE_API std::shared_ptr<Hold> acquire(const Piece& piece, Mode mode, void*& address);

HEDDLE_API std::shared_ptr<Attachment> make_reduction(const Piece& target, std::shared_ptr<Type> identity,
                                                      std::shared_ptr<Type> combine);
HEDDLE_API std::shared_ptr<Attachment> make_layouts(const Piece& first, const Piece& second,
                                                    std::shared_ptr<Type> to_second, std::shared_ptr<Type> to_first);

HEDDLE_API std::shared_ptr<Program> build_source(std::string_view source, std::string_view options);
HEDDLE_API std::shared_ptr<Program> build_file(std::string_view path, std::string_view options);

HEDDLE_API std::shared_ptr<Type> make_type(std::string_view name, std::span<const Parameter> parameters);
HEDDLE_API void set_function(Type& type, WorkerKind kind, Function function);
HEDDLE_API void set_kernel(Type& type, const std::shared_ptr<Program>& program, std::string_view kernel,
                           RangeFunction range);
HEDDLE_API void set_split(Type& type, SplitFunction function, Predicate is_divisible);
HEDDLE_API void set_may_block(Type& type);
HEDDLE_API Task submit(const std::shared_ptr<Type>& type, std::span<const Argument> arguments, const Options& options);

}  // namespace detail
}  // namespace v1
}  // namespace heddle
