// The "goroutines" of a stack in the JSON report.
#pragma once

#include "report/common/output.h"
#include "report/common/phrases.h"

// The members that each of the process's traits stands for. Free it with phrases_free.
struct phrases json_goroutine_traits(const struct process *process);

// Writes a member and its comma, or nothing for a stack without goroutines.
void json_goroutines(const struct process *process, const struct stack *stack,
                     const struct phrases *traits, struct output *output);
