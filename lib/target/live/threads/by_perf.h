// Reads running threads by perf samples, where those are permitted. No thread is stopped.
#pragma once

#include "target/live/threads/by_proc.h"

// Each leaves the running `subjects` that it could not read as they are, or reads them parked.

// Samples the processors that they were last seen on. That is quick, but takes CAP_PERFMON and
// luck.
void sample_processors(struct live_process *process, struct subject *subjects, size_t count,
                       struct stack_store *store);

// Samples each thread when it next runs. If nothing else on the machine does the like, the kernel
// first takes some milliseconds to switch on its scheduler's hooks.
void sample_threads(struct live_process *process, struct subject *subjects, size_t count,
                    struct stack_store *store, int64_t deadline);
