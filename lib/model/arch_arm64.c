#include <elf.h>

#include "model/arch.h"
#include "model/arch_arm64.h"

#define SVC 0xd4000001

static const char *const names[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",
                                    "x9",  "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
                                    "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
                                    "x27", "x28", "x29", "x30", "sp",  "pc"};

// The kernel keeps the registers in DWARF's order wherever it saves them.
static const uint8_t slots[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};

static const struct call_number calls[] = {{4, CALL_IO_GETEVENTS},
                                           {22, CALL_EPOLL_PWAIT},
                                           {25, CALL_FCNTL},
                                           {32, CALL_FLOCK},
                                           {63, CALL_READ},
                                           {64, CALL_WRITE},
                                           {65, CALL_READ},
                                           {66, CALL_WRITE},
                                           {72, CALL_SELECT},
                                           {73, CALL_POLL},
                                           {95, CALL_WAITID},
                                           {98, CALL_FUTEX},
                                           {101, CALL_SLEEP},
                                           {115, CALL_SLEEP},
                                           {128, CALL_RESTART},
                                           {133, CALL_PAUSE},
                                           {137, CALL_SIGTIMEDWAIT},
                                           {183, CALL_MESSAGE_RECEIVE},
                                           {188, CALL_MESSAGE_RECEIVE},
                                           {192, CALL_SEMTIMEDOP},
                                           {193, CALL_SEMOP},
                                           {202, CALL_ACCEPT},
                                           {203, CALL_CONNECT},
                                           {206, CALL_SEND},
                                           {207, CALL_RECEIVE},
                                           {211, CALL_SEND},
                                           {212, CALL_RECEIVE},
                                           {242, CALL_ACCEPT},
                                           {243, CALL_RECEIVE},
                                           {260, CALL_WAIT4},
                                           {0}};

// mov x8,#139; svc #0. The registers follow a siginfo, the head of a ucontext and a fault address.
#define RT_SIGRETURN "\x68\x11\x80\xd2\x01\0\0\xd4", 8
static const struct signal_return signal_returns[] = {
    {RT_SIGRETURN, 0, 312}, {RT_SIGRETURN, 4, 312}, {0}};

// bl, or blr in its plain and authenticating forms.
static bool ends_with_call(struct bytes code) {
    struct cursor last = cursor_at(code, code.size - 4);
    uint32_t word = cursor_u32(&last);
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

const struct arch arch_arm64 = {
    .name = "arm64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .register_count = COUNT_OF(names),
    .pc = ARM64_PC,
    .sp = ARM64_SP,
    .fp = ARM64_FP,
    .link = ARM64_LR,
    .red_zone = 16, // Go keeps a frame pointer there
    .signs_returns = true,
    .callee_saved = (1 << ARM64_LR) - (1 << X19),
    .register_names = names,
    .core = {slots, .syscall_slot = 8, .result_slot = 0, .rewound_to = SVC},
    .ends_with_call = ends_with_call,
    .syscall_arguments = {0, 1, 2, 3, 4, 5},
    .calls = calls,
    .signal_returns = signal_returns,
    .signal_slots = slots,
};
