#include "target/live/waits.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

// Numbers that older headers lack. They are the same on every architecture.
enum { CALL_IO_URING_ENTER = 426, CALL_EPOLL_PWAIT2 = 441, CALL_FUTEX_WAITV = 449 };

// A socket may have a timeout that cannot be seen from outside.
static bool is_socket(const struct live_process *process, pid_t tid, uint64_t fd) {
    char path[48], link[8];
    snprintf(path, sizeof path, "%d/fd/%u", tid, (unsigned)fd);
    ssize_t length = readlinkat(process->tasks, path, link, sizeof link);
    return length < 0 || (length == sizeof link && memcmp(link, "socket:[", sizeof link) == 0);
}

static enum stop_effect interrupted(bool has_timeout) {
    return has_timeout ? STOP_MOVES_TIMER : STOP_NEEDS_RESTART;
}

enum stop_effect stop_effect_on(const struct live_process *process, pid_t tid,
                                const struct proc_syscall *call) {
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case NO_SYSCALL:
    case SYS_futex:
    case CALL_FUTEX_WAITV:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_msgrcv:
    case SYS_mq_timedreceive:
        return STOP_UNNOTICED;
    case SYS_read:
    case SYS_readv:
        return is_socket(process, tid, arguments[0]) ? STOP_MOVES_TIMER : STOP_UNNOTICED;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return interrupted((int32_t)arguments[3] >= 0);
    case CALL_EPOLL_PWAIT2:
    case SYS_semtimedop:
        return interrupted(arguments[3]);
    case SYS_semop:
        return STOP_NEEDS_RESTART;
    case SYS_rt_sigtimedwait:
        return interrupted(arguments[2]);
    case SYS_io_getevents: // it may hold some of the events that it wants
        return arguments[1] > 1 ? STOP_MOVES_TIMER : interrupted(arguments[4]);
    // These report EINTR only if they have done nothing yet.
    case CALL_IO_URING_ENTER:
    case SYS_accept:
    case SYS_accept4:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
        return STOP_MOVES_TIMER;
    default:
        return STOP_HARMS;
    }
}

bool wchan_is_partial_write(const char *wchan) {
    static const char *const functions[] = {"pipe_write", "sk_stream_wait_memory",
                                            "sock_alloc_send_pskb", "tty_write"};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strstr(wchan, functions[i]))
            return true;
    return false;
}
