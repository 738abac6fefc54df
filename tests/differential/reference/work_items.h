// Runs a range of work-items, one at a time. Each has a stack of its own, so that it can wait at a barrier.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct Range {
  size_t global[3], local[3], offset[3];
};

// Calls `kernel` for each work-item, from the first to the last or backwards. Exits at a divergent barrier.
void run_range(struct Range range, bool backwards, void (*kernel)(void));
