#undef _FORTIFY_SOURCE  // It forbids jumps between stacks. swapcontext would make a system call for each.

#include "work_items.h"

#include <err.h>
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#include "builtins.h"

enum { most_items = 256, stack_bytes = 1 << 20 };

struct Item {
  jmp_buf resume;
  bool has_stack, has_returned;
  uint offered;  // To a function of the whole group.
};

static struct Range range;
static void (*kernel)(void);
static size_t group[3], group_size[3], item_count, running;
static struct Item items[most_items];
static jmp_buf scheduler;

static size_t volume(const size_t sizes[3]) { return sizes[0] * sizes[1] * sizes[2]; }

static size_t coordinate(size_t linear, const size_t sizes[3], uint dimension) {
  for (uint d = 0; d < dimension; ++d) linear /= sizes[d];
  return linear % sizes[dimension];
}

static size_t position(uint d) { return group[d] * range.local[d] + get_local_id(d); }

size_t get_global_id(uint d) { return range.offset[d] + position(d); }
size_t get_global_size(uint d) { return range.global[d]; }
size_t get_global_offset(uint d) { return range.offset[d]; }
size_t get_global_linear_id(void) {
  return (position(2) * range.global[1] + position(1)) * range.global[0] + position(0);
}
size_t get_local_id(uint d) { return coordinate(running, group_size, d); }
size_t get_local_size(uint d) { return group_size[d]; }
size_t get_enqueued_local_size(uint d) { return range.local[d]; }
size_t get_local_linear_id(void) { return running; }
size_t get_group_id(uint d) { return group[d]; }
size_t get_num_groups(uint d) { return (range.global[d] + range.local[d] - 1) / range.local[d]; }

static void yield(void) {
  if (!_setjmp(items[running].resume)) _longjmp(scheduler, 1);
}

void barrier(int flags) {
  (void)flags;
  yield();
}

static uint combine(uint value, size_t count, bool adds) {
  items[running].offered = value;
  yield();
  uint result = 0;
  for (const struct Item* item = items; item < items + count; ++item)
    result = adds ? result + item->offered : item->offered > result ? item->offered : result;
  yield();
  return result;
}

uint work_group_reduce_add(uint value) { return combine(value, item_count, true); }
uint work_group_reduce_max(uint value) { return combine(value, item_count, false); }
uint work_group_scan_inclusive_add(uint value) { return combine(value, running + 1, true); }
int work_group_any(int value) { return combine((uint)value, item_count, false) != 0; }

// A stack serves one work-item of each group.
static void serve(void) {
  for (;;) {
    kernel();
    items[running].has_returned = true;
    yield();
  }
}

static void resume(void) {
  if (_setjmp(scheduler)) return;
  if (items[running].has_stack) _longjmp(items[running].resume, 1);
  items[running].has_stack = true;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = malloc(stack_bytes), .ss_size = stack_bytes};
  makecontext(&context, serve, 0);
  setcontext(&context);
}

static void run_group(bool backwards) {
  item_count = volume(group_size);
  if (item_count > most_items) errx(EXIT_FAILURE, "a group has over %d work-items", most_items);
  for (size_t returned = 0; returned == 0;) {
    for (size_t turn = 0; turn < item_count; ++turn) {
      running = backwards ? item_count - 1 - turn : turn;
      items[running].has_returned = false;
      resume();
      returned += items[running].has_returned;
    }
    if (returned % item_count != 0) errx(EXIT_FAILURE, "only some of a group reach a barrier");
  }
}

void run_range(struct Range given_range, bool backwards, void (*given_kernel)(void)) {
  range = given_range;
  kernel = given_kernel;
  const size_t groups[3] = {get_num_groups(0), get_num_groups(1), get_num_groups(2)};
  for (size_t turn = 0; turn < volume(groups); ++turn) {
    for (uint d = 0; d < 3; ++d) {
      group[d] = coordinate(backwards ? volume(groups) - 1 - turn : turn, groups, d);
      const size_t left = range.global[d] - group[d] * range.local[d];
      group_size[d] = left < range.local[d] ? left : range.local[d];
    }
    run_group(backwards);
  }
}
