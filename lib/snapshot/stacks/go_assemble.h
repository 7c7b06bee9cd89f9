// Adds a census of goroutines to a process that has its threads' stacks.
#pragma once

#include "snapshot/stacks/census.h"

struct stack_maker {
    struct stack (*make)(void *context, const struct trace *trace);
    void *context;
};

// It takes over the census's goroutines.
void assemble_goroutines(struct process *process, struct census *census, struct stack_maker maker);
