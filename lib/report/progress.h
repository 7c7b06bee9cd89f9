// What --repeat found. None of these writes anything after a single look.
#pragma once

#include "model/snapshot.h"
#include "report/style.h"

void write_progress_text(const struct pen *pen, const struct process *process);
// A line for the threads of one stack that never moved.
void write_stack_progress(const struct pen *pen, const struct process *process,
                          const struct stack *stack);

// Members of a process and of a thread.
void write_looks_json(struct buffer *out, const struct process *process);
void write_progress_json(struct buffer *out, const struct process *process, size_t thread);
