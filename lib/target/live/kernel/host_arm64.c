#include <elf.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "target/live/kernel/host.h"

enum { CALL_NUMBER = 8, INSTRUCTION_SIZE = 4 };

const struct arch *const host_arch = &arch_arm64, *const host_narrow_arch = NULL;
const bool host_restarts_with_signal_mask = false;

// x0 to x30, sp and pc come first, in this order, in every layout.
static void take(const void *words, struct registers *registers) {
    memcpy(registers->values, words, arch_arm64.register_count * sizeof *registers->values);
    registers->known = (UINT64_C(1) << arch_arm64.register_count) - 1;
}

int32_t host_saved_registers(const struct arch *arch, const void *saved,
                             struct registers *registers) {
    (void)arch;
    const struct {
        struct user_regs_struct user;
        uint64_t first_argument;
        int32_t syscall;
    } *kernel = saved;
    take(saved, registers);
    return MAX(kernel->syscall, NO_SYSCALL);
}

const uint64_t host_perf_register_mask = (UINT64_C(1) << 33) - 1;

void host_perf_registers(const struct arch *arch, const uint64_t *values,
                         struct registers *registers) {
    (void)arch;
    take(values, registers);
}

static bool transfer(enum __ptrace_request request, pid_t tid, struct user_regs_struct *saved) {
    return ptrace(request, tid, NT_PRSTATUS, &(struct iovec){saved, sizeof *saved}) == 0;
}

// By the time of a stop the kernel has forgotten the call, and its result has replaced its first
// argument. So a call is known only if the thread is still where /proc showed it.
bool host_read_stopped(const struct arch *arch, pid_t tid, struct stopped_thread *thread) {
    (void)arch;
    struct user_regs_struct saved;
    if (!transfer(PTRACE_GETREGSET, tid, &saved))
        return false;
    take(&saved, &thread->registers);
    struct proc_syscall *call = &thread->call;
    if (saved.pc != call->pc || saved.sp != call->sp ||
        (int32_t)saved.regs[CALL_NUMBER] != call->number ||
        memcmp(saved.regs + 1, call->arguments + 1,
               sizeof call->arguments - sizeof *call->arguments) != 0)
        call->number = NO_SYSCALL;
    thread->result = (int64_t)saved.regs[0];
    return true;
}

// The kernel has already decided not to restart it, so the thread is put back by hand.
void host_restart_call(pid_t tid, const struct stopped_thread *thread, int signal) {
    struct user_regs_struct saved;
    if (signal || !transfer(PTRACE_GETREGSET, tid, &saved))
        return;
    saved.regs[0] = thread->call.arguments[0];
    saved.pc -= INSTRUCTION_SIZE;
    transfer(PTRACE_SETREGSET, tid, &saved);
}
