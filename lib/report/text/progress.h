// What --repeat found. Neither writes anything after a single look.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

void write_progress_text(const struct pen *pen, const struct process *process);
// A line for the threads of one stack that never moved.
void write_stack_progress(const struct pen *pen, const struct process *process,
                          const struct stack *stack);
