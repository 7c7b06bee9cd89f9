// The lines of the text report that sum up goroutines.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

// Whether nothing is in the stack but goroutines of the runtime's own.
bool is_only_runtime(const struct process *process, const struct stack *stack);

// "10004 goroutines: 1 running, 10003 waiting"; nothing if there are none.
void write_goroutine_totals(const struct pen *pen, const struct process *process,
                            bool shows_runtime);
// "5000 goroutines, chan receive, 3 minutes: 18, 19, 20, 21, ..."
void write_goroutines_heading(const struct pen *pen, const struct process *process,
                              const struct stack *stack);
// Their creators and labels.
void write_goroutines_footing(const struct pen *pen, const struct process *process,
                              const struct stack *stack);
