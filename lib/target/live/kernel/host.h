// How the running kernel hands out registers. Each architecture that we run on has one file of
// this. `arch` is that of the process.
#pragma once

#include "target/live/kernel/procfs.h"

// The second is that of the 32-bit processes that can be read here, or NULL.
extern const struct arch *const host_arch, *const host_narrow_arch;

// From a struct pt_regs. Returns the system call that the thread is in, or NO_SYSCALL.
int32_t host_saved_registers(const struct arch *arch, const void *saved,
                             struct registers *registers);

// The registers that a perf sample is asked for, and their values put in order.
extern const uint64_t host_perf_register_mask;
void host_perf_registers(const struct arch *arch, const uint64_t *values,
                         struct registers *registers);

struct stopped_thread {
    struct registers registers;
    struct proc_syscall call; // the one that it is leaving, or NO_SYSCALL
    int64_t result;           // of that call
};

// Reads a tracee. `thread->call` comes in as /proc showed it before the stop, or zeroed.
bool host_read_stopped(const struct arch *arch, pid_t tid, struct stopped_thread *thread);

// Has a tracee make its call again, unless it stopped for `signal` and that has a handler.
void host_restart_call(pid_t tid, const struct stopped_thread *thread, int signal);
// Whether a signal that arrives during the stop still ends a restarted call that sets a signal
// mask.
extern const bool host_restarts_with_signal_mask;
