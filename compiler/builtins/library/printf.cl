// The run-time half of printf: see compiler/builtins/printf.h for the buffer's layout.
#include "primitives.h"

// Starts a record, and gives the place for its `words` of arguments, or null if the buffer is full. The record that
// straddles the end still gets its first word, from which the host can tell that it is incomplete.
global ulong* __heddle_printf_claim(ulong call, ulong words, ulong buffer_words) {
  global ulong* buffer = (global ulong*)__heddle_printf_buffer();
  const ulong start = 1 + __atomic_fetch_add(buffer, 1 + words, __ATOMIC_RELAXED);
  if (start < buffer_words) buffer[start] = call;
  return start + words < buffer_words ? buffer + start + 1 : NULL;
}
