// The "goroutines" of a stack in the JSON report.
#pragma once

#include "report/output.h"

// The members that each of the process's traits stands for. Free it with location_texts_free.
struct location_texts json_goroutine_traits(const struct process *process);

// Writes a member and its comma, or nothing for a stack without goroutines.
void json_goroutines(const struct process *process, const struct stack *stack,
                     const struct location_texts *traits, struct output *output);
