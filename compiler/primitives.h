// The functions that the built-in library leaves undefined, for each target to lower. They are unmangled.
#pragma once

#include <array>
#include <string_view>

namespace heddle::compiler::primitive {

// ulong f(uint dimension), where the dimension is a constant from 0 to 2. Declared `const`.
inline constexpr std::string_view local_id = "__heddle_local_id";
inline constexpr std::string_view local_size =
    "__heddle_local_size";  // Of this group, which may be a smaller last one.
inline constexpr std::string_view group_id = "__heddle_group_id";
inline constexpr std::string_view global_id = "__heddle_global_id";  // With the global offset.
// These are lowered by make_entry, to loads from the launch block.
inline constexpr std::string_view enqueued_local_size = "__heddle_enqueued_local_size";
inline constexpr std::string_view group_count = "__heddle_group_count";
inline constexpr std::string_view global_size = "__heddle_global_size";
inline constexpr std::string_view global_offset = "__heddle_global_offset";

// uint f(void) and global uchar* f(void). Declared `const`, and lowered by make_entry.
inline constexpr std::string_view dimensions = "__heddle_dimensions";
inline constexpr std::string_view printf_buffer = "__heddle_printf_buffer";
inline constexpr std::string_view variables = "__heddle_variables";  // As printf_buffer. Only on a GPU.

// local uchar* f(void): the start of the group's local memory. Only make_entry calls it, having moved every local
// variable, the built-in library's too, into that memory.
inline constexpr std::string_view local_memory = "__heddle_local_memory";

// bool f(generic void*): where a generic pointer points.
inline constexpr std::string_view is_local = "__heddle_is_local";
inline constexpr std::string_view is_private = "__heddle_is_private";

// void f(void): a work-group barrier, which also orders local and global memory within the group. Convergent.
inline constexpr std::string_view barrier = "__heddle_barrier";

// uint f(void), declared `const`. The size is that of a whole sub-group, and is lowered by make_entry.
inline constexpr std::string_view sub_group_size = "__heddle_sub_group_size";
inline constexpr std::string_view sub_group_id = "__heddle_sub_group_id";
inline constexpr std::string_view sub_group_lane = "__heddle_sub_group_lane";  // The id within the sub-group.

// These work among those of a sub-group that make the call together, and are convergent. Each has a last argument more,
// a bool: the promise that all of the sub-group do.
inline constexpr std::string_view sub_group_barrier = "__heddle_sub_group_barrier";  // void f()
inline constexpr std::string_view ballot = "__heddle_ballot";  // uint f(bool): a bit for each lane.
// uint f(uint value, uint lane), and the same for a ulong: the value in that lane, modulo the sub-group's size.
inline constexpr std::string_view shuffle = "__heddle_shuffle";
inline constexpr std::string_view shuffle_long = "__heddle_shuffle_long";

inline constexpr std::array of_sub_groups = {sub_group_barrier, ballot, shuffle, shuffle_long};
inline constexpr std::array convergent = {barrier, sub_group_barrier, ballot, shuffle, shuffle_long};

inline constexpr auto all =
    std::to_array({local_id,          local_size,    group_id,   global_id,      enqueued_local_size, group_count,
                   global_size,       global_offset, dimensions, printf_buffer,  variables,           local_memory,
                   is_local,          is_private,    barrier,    sub_group_size, sub_group_id,        sub_group_lane,
                   sub_group_barrier, ballot,        shuffle,    shuffle_long});

}  // namespace heddle::compiler::primitive
