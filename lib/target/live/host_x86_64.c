#include <sys/ptrace.h>

#include "target/live/host.h"

void host_registers(const struct user_regs_struct *saved, struct registers *registers) {
    *registers = (struct registers){
        .known = (1 << 17) - 1,
        .values = {saved->rax, saved->rdx, saved->rcx, saved->rbx, saved->rsi, saved->rdi,
                   saved->rbp, saved->rsp, saved->r8, saved->r9, saved->r10, saved->r11, saved->r12,
                   saved->r13, saved->r14, saved->r15, saved->rip}};
}

struct proc_syscall host_syscall(const struct user_regs_struct *saved, int64_t *result) {
    *result = (int64_t)saved->rax;
    return (struct proc_syscall){
        .number = MAX((int32_t)saved->orig_rax, NO_SYSCALL),
        .arguments = {saved->rdi, saved->rsi, saved->rdx, saved->r10, saved->r8, saved->r9},
        .sp = saved->rsp,
        .pc = saved->rip};
}

void host_set_syscall_result(pid_t tid, int64_t result) {
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result);
}

// All but the data segments, which the kernel refuses.
const uint64_t host_perf_register_mask = 0xff0fff;

struct user_regs_struct host_perf_registers(const uint64_t *values) {
    enum { AX, BX, CX, DX, SI, DI, BP, SP, IP, FLAGS, CS, SS, R8 };
    const uint64_t *upper = values + R8;
    return (struct user_regs_struct){.rax = values[AX],
                                     .rbx = values[BX],
                                     .rcx = values[CX],
                                     .rdx = values[DX],
                                     .rsi = values[SI],
                                     .rdi = values[DI],
                                     .rbp = values[BP],
                                     .rsp = values[SP],
                                     .rip = values[IP],
                                     .cs = values[CS],
                                     .r8 = upper[0],
                                     .r9 = upper[1],
                                     .r10 = upper[2],
                                     .r11 = upper[3],
                                     .r12 = upper[4],
                                     .r13 = upper[5],
                                     .r14 = upper[6],
                                     .r15 = upper[7]};
}
