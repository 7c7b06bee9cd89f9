// What a ptrace stop does to the system call that a thread waits in.
#pragma once

#include "target/live/kernel/process.h"
#include "target/live/kernel/procfs.h"

enum stop_effect {
    STOP_UNNOTICED,     // the kernel restarts the call with the time that was left
    STOP_NEEDS_RESTART, // it fails with EINTR, but has no timeout, so restarting it hides that
    STOP_MOVES_TIMER,   // it fails with EINTR, and restarting it would restart its timeout
    STOP_HARMS,         // it comes back short, or nobody knows
};

// It allocates nothing.
enum stop_effect stop_effect_on(const struct live_process *process, pid_t tid,
                                const struct proc_syscall *call);

// Whether a wait in the kernel function `wchan` is surely STOP_UNNOTICED. That is all there is to
// go by where `syscall` may not be read, and it does not show whether an epoll_wait has a timeout.
bool wchan_restarts_unharmed(const char *wchan);
