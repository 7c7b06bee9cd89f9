// The host's own register layouts. Each architecture that we run on has one file of these.
#pragma once

#include <sys/user.h>

#include "target/live/procfs.h"

// The kernel's saved user registers have this layout too, up to the stack segment.
void host_registers(const struct user_regs_struct *saved, struct registers *registers);

// The system call that the thread is in, or NO_SYSCALL, and what that is about to return.
struct proc_syscall host_syscall(const struct user_regs_struct *saved, int64_t *result);

// Changes what the system call of a stopped tracee returns.
void host_set_syscall_result(pid_t tid, int64_t result);

// The registers that a perf sample is asked for, and their values put back in the usual layout.
extern const uint64_t host_perf_register_mask;
struct user_regs_struct host_perf_registers(const uint64_t *values);
