#include <sys/ptrace.h>
#include <sys/user.h>

#include "target/live/kernel/host.h"

enum { ERESTARTNOHAND = 514 }; // the kernel restarts the call unless a signal handler runs

const struct arch *const host_arch = &arch_x86_64, *const host_narrow_arch = &arch_i386;
const bool host_restarts_with_signal_mask = true;

// Where each register is, in the order of the kernel's saved ones and in that of a perf sample.
// The first row of each is for x86-64, and the second for i386.
static const uint8_t saved_slots[][17] = {
    {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}, {10, 11, 12, 5, 19, 4, 13, 14, 16}};
static const uint8_t sample_slots[][17] = {
    {0, 3, 2, 1, 4, 5, 6, 7, 12, 13, 14, 15, 16, 17, 18, 19, 8}, {0, 2, 3, 1, 7, 6, 4, 5, 8}};

static void take(const struct arch *arch, const void *words, const uint8_t slots[][17],
                 struct registers *registers) {
    const uint8_t *slot = slots[arch != host_arch];
    registers->known = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        uint64_t value;
        memcpy(&value, (const char *)words + slot[number] * sizeof value, sizeof value);
        registers_set(registers, number, wrap_to_word(value, arch->word_size));
    }
}

// struct pt_regs and struct user_regs_struct agree up to the stack segment.
int32_t host_saved_registers(const struct arch *arch, const void *saved,
                             struct registers *registers) {
    take(arch, saved, saved_slots, registers);
    return MAX((int32_t)((const struct user_regs_struct *)saved)->orig_rax, NO_SYSCALL);
}

// All but the data segments, which the kernel refuses.
const uint64_t host_perf_register_mask = 0xff0fff;

void host_perf_registers(const struct arch *arch, const uint64_t *values,
                         struct registers *registers) {
    take(arch, values, sample_slots, registers);
}

// Unlike PTRACE_GETREGSET, this request gives a 32-bit tracee's registers in our own layout.
bool host_read_stopped(const struct arch *arch, pid_t tid, struct stopped_thread *thread) {
    struct user_regs_struct saved;
    if (ptrace(PTRACE_GETREGS, tid, 0, &saved))
        return false;
    thread->call.number = host_saved_registers(arch, &saved, &thread->registers);
    for (size_t i = 0; i < COUNT_OF(thread->call.arguments); i++)
        thread->call.arguments[i] = thread->registers.values[arch->syscall_arguments[i]];
    thread->result = arch == host_arch ? (int64_t)saved.rax : (int32_t)saved.rax;
    return true;
}

void host_restart_call(pid_t tid, const struct stopped_thread *thread, int signal) {
    (void)thread, (void)signal;
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), (long)-ERESTARTNOHAND);
}
