// What checked code tells the monitor, and how. Every parameter has 64 bits, and each call's first is the work-item.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "support/arithmetic.h"

namespace heddle::compiler::checking {

// A source line or the name of a variable: its place in the kernel's list of them, in which each ends with a null.
enum class Text : std::uint16_t { none, unknown_line, most = 0xFFFE };

// A work-item is the linear id of its group, shifted by this, and its own linear id in that.
inline constexpr unsigned group_shift = 16;

// Where an uninitialised value comes from: a variable's name, and, shifted by this, the line that first read it, if any
// has. It is 0 for a value that is initialised.
using Origin = std::uint32_t;
inline constexpr unsigned read_shift = 16;

// An object is a label, a first address and a size. A label is a name, one more than the index of its argument (or 0),
// and flags. The label 0 stands for any of the objects that have been noted.
namespace label {
inline constexpr unsigned argument_shift = 16;
inline constexpr std::uint64_t cannot_race = std::uint64_t{1} << 32;
inline constexpr std::uint64_t is_only_read = std::uint64_t{1} << 33;  // Through this argument.
}  // namespace label

// The mode of an access is its line, and these flags.
namespace mode {
inline constexpr std::uint64_t is_atomic = 1 << 16;
inline constexpr std::uint64_t updates = 1 << 17;         // The write depends on what was there.
inline constexpr std::uint64_t may_release = 1 << 18;     // After a fence, it hands on what came before that.
inline constexpr std::uint64_t releases = 1 << 19;        // It is such a fence itself.
inline constexpr std::uint64_t has_origin = 1 << 20;      // Some of the value may be uninitialised.
inline constexpr std::uint64_t may_be_padding = 1 << 21;  // What is copied may be, if it came from local memory.
inline constexpr std::uint64_t fills = 1 << 22;           // The value is one byte.
inline constexpr std::uint64_t copies = 1 << 23;          // The value is the address of the source.
}  // namespace mode

// A parcel goes with an access: an Origin, then at this offset the value that is written, and then as many bytes again,
// whose bits are set where the value's are uninitialised. The monitor fills in the first and last for a read.
inline constexpr std::size_t parcel_value_offset = 8;

// A copy's parcel has 64 bits here, one for each part of that many bytes, which is set if the part must be initialised.
// The others need not be, unless none of the copy is.
inline constexpr std::size_t parcel_parts_offset = 16;
inline constexpr std::uint64_t part_bytes(std::uint64_t copy_bytes) { return divide_up(copy_bytes, 64); }

// What a work-item does that gives order.
enum class Step : std::uint8_t { barrier, sub_group_barrier, fence, copy_starts, copy_ends, wait_for_copies };
// Those that take flags take these, which are OpenCL C's.
namespace fence_flag {
inline constexpr std::uint64_t local = 1;
inline constexpr std::uint64_t global = 2 | 4;  // With images.
inline constexpr std::uint64_t all = local | global;
}  // namespace fence_flag

// What a value must be initialised for.
enum class Need : std::uint8_t { branch, address, atomic, store };

namespace call {
inline constexpr std::string_view begin = "__heddle_check_begin";    // (item, the address of the texts)
inline constexpr std::string_view object = "__heddle_check_object";  // (item, index, object)
inline constexpr std::string_view read = "__heddle_check_read";      // (item, mode, address, bytes, object, parcel): 0
inline constexpr std::string_view write = "__heddle_check_write";    // Likewise.
inline constexpr std::string_view acquire = "__heddle_check_acquire";  // (item, address), after an atomic read
inline constexpr std::string_view step = "__heddle_check_step";        // (item, Step, flags)
inline constexpr std::string_view need = "__heddle_check_need";        // (item, line, Need, Origin)
// A barrier is its line and, in the bits above, a number of its own. The kernel's end is the barrier 0.
inline constexpr std::string_view arrive = "__heddle_check_arrive";  // (item, barrier)
inline constexpr std::string_view depart = "__heddle_check_depart";  // (item, barrier)
}  // namespace call

}  // namespace heddle::compiler::checking
