// The lines of the text report that sum up threads.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

void write_process_heading(const struct pen *pen, const struct process *process);
// "200 threads, sleeping in futex: worker x200 (11, 12, 13, 14, ...)"
void write_threads_heading(const struct pen *pen, const struct thread *threads, size_t count);
