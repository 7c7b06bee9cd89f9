#include <elf.h>

#include "model/arch.h"
#include "model/arch_x86_64.h"

static const char *const names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};

// As in struct user_regs_struct.
static const uint8_t core_slots[] = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16};

static const struct call_number calls[] = {{0, CALL_READ},
                                           {1, CALL_WRITE},
                                           {7, CALL_POLL},
                                           {19, CALL_READ},
                                           {20, CALL_WRITE},
                                           {23, CALL_SELECT},
                                           {34, CALL_PAUSE},
                                           {35, CALL_SLEEP},
                                           {42, CALL_CONNECT},
                                           {43, CALL_ACCEPT},
                                           {44, CALL_SEND},
                                           {45, CALL_RECEIVE},
                                           {46, CALL_SEND},
                                           {47, CALL_RECEIVE},
                                           {61, CALL_WAIT4},
                                           {65, CALL_SEMOP},
                                           {70, CALL_MESSAGE_RECEIVE},
                                           {72, CALL_FCNTL},
                                           {73, CALL_FLOCK},
                                           {128, CALL_SIGTIMEDWAIT},
                                           {130, CALL_PAUSE},
                                           {202, CALL_FUTEX},
                                           {208, CALL_IO_GETEVENTS},
                                           {219, CALL_RESTART},
                                           {220, CALL_SEMTIMEDOP},
                                           {230, CALL_SLEEP},
                                           {232, CALL_EPOLL_WAIT},
                                           {243, CALL_MESSAGE_RECEIVE},
                                           {247, CALL_WAITID},
                                           {270, CALL_SELECT},
                                           {271, CALL_POLL},
                                           {281, CALL_EPOLL_PWAIT},
                                           {288, CALL_ACCEPT},
                                           {299, CALL_RECEIVE},
                                           {0}};

// mov $15,%rax or %eax; syscall. The registers follow a ucontext's flags, link and stack.
#define LONG_SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9
#define SHORT_SIGRETURN "\xb8\x0f\0\0\0\x0f\x05", 7
static const struct signal_return signal_returns[] = {{LONG_SIGRETURN, 0, 40},
                                                      {LONG_SIGRETURN, 7, 40},
                                                      {SHORT_SIGRETURN, 0, 40},
                                                      {SHORT_SIGRETURN, 5, 40},
                                                      {0}};
static const uint8_t signal_slots[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};

// The length of the `call r/m64` (FF /2) at `code`, without prefixes; 0 if there is none.
static size_t indirect_call_size(const uint8_t *code, size_t size) {
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    unsigned mode = code[1] >> 6, base = code[1] & 7;
    if (mode == 3)
        return 2;
    bool has_index = base == 4;
    if (has_index && size > 2)
        base = code[2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
    return 2 + has_index + displacement;
}

bool x86_ends_with_call(struct bytes code) {
    for (size_t size = 2; size <= code.size; size++) {
        const uint8_t *start = code.data + code.size - size;
        if ((size == 5 && *start == 0xe8) || indirect_call_size(start, size) == size)
            return true;
    }
    return false;
}

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = COUNT_OF(names),
    .pc = RIP,
    .sp = RSP,
    .fp = RBP,
    .red_zone = 128,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .syscall_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .register_names = names,
    .core = {core_slots, .syscall_slot = 15, .result_slot = 10},
    .ends_with_call = x86_ends_with_call,
    .calls = calls,
    .signal_returns = signal_returns,
    .signal_slots = signal_slots,
};
