// The lines of the text report that say why threads are where they are.
#pragma once

#include "base/map.h"
#include "model/snapshot.h"
#include "report/common/pen.h"

// Deadlocks, and then the waits that hold up the most threads.
void write_findings(const struct pen *pen, const struct process *process);

// A wait stands under many stacks, and is put into words only once. A zeroed one is empty.
struct wait_texts {
    struct buffer text;
    struct map starts;
};

void wait_texts_free(struct wait_texts *texts);

// What the threads of one stack wait for, and the kernel's frames.
void write_stack_waits(const struct pen *pen, const struct process *process,
                       const struct stack *stack, struct wait_texts *texts);
