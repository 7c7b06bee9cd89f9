// Finds out which threads have run since they were copied.
#pragma once

#include "target/live/kernel/process.h"

// See `restamp` in `struct target`.
bool restamp_threads(struct live_process *process, struct thread_stamp *stamps, size_t count);
