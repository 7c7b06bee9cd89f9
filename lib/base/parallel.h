// Spreads independent work over the processors that this process may use.
#pragma once

#include <stddef.h>

enum { PARALLEL_MAX = 4 };

size_t usable_processors(void);

// Calls `work` once for each index below `count`, in order of index, on the calling thread and on
// up to `threads - 1` others. `lane`, below PARALLEL_MAX, tells the threads apart.
void parallel_for(size_t count, size_t threads,
                  void (*work)(void *context, size_t index, size_t lane), void *context);
