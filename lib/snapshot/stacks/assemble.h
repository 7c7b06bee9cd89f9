// Turns a view's traces into a finished process: equal stacks grouped, and each address named.
#pragma once

#include "snapshot/stacks/view.h"

// As a deadline: modules and offsets only.
enum { NO_NAMES = 0 };

// The result points into the view and its modules, so use it before they change.
// Past `deadline`, addresses get no more than their function names.
struct process *assemble_process(struct process_view *view, const struct request *request,
                                 int64_t deadline);

// The same for the records of a recording, in which a thread stands once for each of its stacks.
struct process *assemble_samples(struct process_view *view, const struct thread_record *records,
                                 size_t count, const struct request *request, int64_t deadline);
// The same with just this stack, and no threads.
struct process *assemble_trace(struct process_view *view, const struct trace *trace,
                               const struct request *request, int64_t deadline);
// The same with every module that has code, and nothing else.
struct process *assemble_modules(struct process_view *view);
