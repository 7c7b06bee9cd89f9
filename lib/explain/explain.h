// Says what each thread of a process waits for, and finds the deadlocks.
#pragma once

#include "model/snapshot.h"
#include "module/address_space.h"

// What the capture knew of a thread.
struct thread_evidence {
    uint64_t arguments[6]; // of its system call
    uint64_t stamp;        // as in its thread_copy
    bool has_arguments;
};

// False if they are not all known.
bool syscall_arguments(const struct arch *arch, const struct registers *registers,
                       uint64_t arguments[6]);

// `evidence` has one item for each of the process's threads. It may look at the threads of a
// suspected deadlock again, and stops them only if they have been stopped before.
void explain_process(struct process *process, struct address_space *space,
                     const struct thread_evidence *const *evidence);

// Fills in each thread's use of the processor.
void explain_usage(struct process *process, struct target *target);
