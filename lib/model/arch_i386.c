#include <elf.h>

#include "model/arch.h"
#include "model/arch_i386.h"

static const char *const names[] = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip"};

// As in struct user_regs_struct.
static const uint8_t core_slots[] = {6, 1, 2, 0, 15, 5, 3, 4, 12};

enum { SOCKETCALL = 102, IPC = 117 };
enum { SOCKETCALL_CONNECT = 3, IPC_SEMOP = 1, IPC_SEMTIMEDOP = 4, IPC_MSGRCV = 12 };

static const struct call_number calls[] = {
    {0, CALL_RESTART},
    {3, CALL_READ},
    {4, CALL_WRITE},
    {7, CALL_WAIT4},
    {29, CALL_PAUSE},
    {55, CALL_FCNTL},
    {72, CALL_PAUSE},
    {114, CALL_WAIT4},
    {142, CALL_SELECT},
    {143, CALL_FLOCK},
    {145, CALL_READ},
    {146, CALL_WRITE},
    {162, CALL_SLEEP},
    {168, CALL_POLL},
    {177, CALL_SIGTIMEDWAIT},
    {179, CALL_PAUSE},
    {221, CALL_FCNTL},
    {240, CALL_FUTEX},
    {247, CALL_IO_GETEVENTS},
    {256, CALL_EPOLL_WAIT},
    {267, CALL_SLEEP},
    {280, CALL_MESSAGE_RECEIVE},
    {284, CALL_WAITID},
    {308, CALL_SELECT},
    {309, CALL_POLL},
    {319, CALL_EPOLL_PWAIT},
    {337, CALL_RECEIVE},
    {362, CALL_CONNECT},
    {364, CALL_ACCEPT},
    {369, CALL_SEND},
    {370, CALL_SEND},
    {371, CALL_RECEIVE},
    {372, CALL_RECEIVE},
    {401, CALL_MESSAGE_RECEIVE},
    {407, CALL_SLEEP},
    {413, CALL_SELECT},
    {414, CALL_POLL},
    {417, CALL_RECEIVE},
    {419, CALL_MESSAGE_RECEIVE},
    {420, CALL_SEMTIMEDOP},
    {421, CALL_SIGTIMEDWAIT},
    {422, CALL_FUTEX},
    {SOCKETCALL, CALL_MULTIPLEXED_CONNECT, SOCKETCALL_CONNECT},
    {SOCKETCALL, CALL_MULTIPLEXED},
    {IPC, CALL_SEMOP, IPC_SEMOP},
    {IPC, CALL_MULTIPLEXED, IPC_SEMTIMEDOP},
    {IPC, CALL_MESSAGE_RECEIVE, IPC_MSGRCV},
    {0}};

// pop %eax; mov $119,%eax; int $0x80. The registers follow the signal's number.
#define SIGRETURN "\x58\xb8\x77\0\0\0\xcd\x80", 8
// mov $173,%eax; int $0x80. They follow three arguments, a siginfo and the head of a ucontext.
#define RT_SIGRETURN "\xb8\xad\0\0\0\xcd\x80", 7
static const struct signal_return signal_returns[] = {
    {SIGRETURN, 0, 4},      {SIGRETURN, 1, 0},      {SIGRETURN, 6, 0},
    {RT_SIGRETURN, 0, 160}, {RT_SIGRETURN, 5, 160}, {0}};
static const uint8_t signal_slots[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};

const struct arch arch_i386 = {
    .name = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = COUNT_OF(names),
    .pc = EIP,
    .sp = ESP,
    .fp = EBP,
    .callee_saved = 1 << EBX | 1 << EBP | 1 << ESI | 1 << EDI,
    .register_names = names,
    .core = {core_slots, .syscall_slot = 11, .result_slot = 6},
    .ends_with_call = x86_ends_with_call,
    .syscall_arguments = {EBX, ECX, EDX, ESI, EDI, EBP},
    .calls = calls,
    .signal_returns = signal_returns,
    .signal_slots = signal_slots,
};
