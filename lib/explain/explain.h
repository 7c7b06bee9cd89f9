// Says what each thread of a process waits for, and finds the deadlocks.
#pragma once

#include "explain/evidence.h"
#include "model/snapshot.h"
#include "module/address_space.h"

// `evidence` has one item for each of the process's threads. It may look at the threads of a
// suspected deadlock again, and stops them only if they have been stopped before.
void explain_process(struct process *process, struct address_space *space,
                     const struct thread_evidence *const *evidence);

// Fills in each thread's use of the processor.
void explain_usage(struct process *process, struct target *target);
