// The lines of the text report that sum up goroutines, and what it leaves out of their stacks.
#pragma once

#include "model/snapshot.h"
#include "report/style.h"

// Whether Go's own traceback would leave the frame out.
bool is_go_machinery(const struct source_frame *frame);
// The same for all of the location's frames.
bool has_only_go_machinery(const struct location *location);
// How many of the stack's innermost locations are shown whole: the runtime's work for a goroutine
// that is running, and all of a stack that has nothing else to show.
size_t whole_locations(const struct process *process, const struct stack *stack);
// Whether the location is where a panic starts, which makes even a wrapper worth showing.
bool starts_panic(const struct location *location);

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
