// The lines of the text report that say why threads are where they are.
#pragma once

#include "model/snapshot.h"
#include "report/style.h"

// Deadlocks, and then the waits that hold up the most threads.
void write_findings(const struct pen *pen, const struct process *process);
// What the threads of one stack wait for, and the kernel's frames.
void write_stack_waits(const struct pen *pen, const struct process *process,
                       const struct stack *stack);
