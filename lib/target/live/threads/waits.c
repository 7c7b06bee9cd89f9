#include "target/live/threads/waits.h"

#include <stdio.h>
#include <unistd.h>

#include "target/live/kernel/host.h"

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
    if (call->number == NO_SYSCALL)
        return STOP_UNNOTICED;
    bool loses_mask = arguments[4] && !host_restarts_with_signal_mask;
    switch (arch_call(process->arch, call->number, arguments[0])) {
    case CALL_FUTEX:
    case CALL_FUTEX_WAITV:
    case CALL_POLL:
    case CALL_SELECT:
    case CALL_SLEEP:
    case CALL_RESTART:
    case CALL_PAUSE:
    case CALL_WAIT4:
    case CALL_WAITID:
    case CALL_FLOCK:
    case CALL_FCNTL:
    case CALL_MESSAGE_RECEIVE:
        return STOP_UNNOTICED;
    case CALL_READ:
        return is_socket(process, tid, arguments[0]) ? STOP_MOVES_TIMER : STOP_UNNOTICED;
    case CALL_EPOLL_WAIT:
        return interrupted((int32_t)arguments[3] >= 0);
    case CALL_EPOLL_PWAIT:
        return loses_mask ? STOP_HARMS : interrupted((int32_t)arguments[3] >= 0);
    case CALL_EPOLL_PWAIT2:
        return loses_mask ? STOP_HARMS : interrupted(arguments[3]);
    case CALL_SEMTIMEDOP:
        return interrupted(arguments[3]);
    case CALL_SEMOP:
        return STOP_NEEDS_RESTART;
    case CALL_SIGTIMEDWAIT:
        return interrupted(arguments[2]);
    case CALL_IO_GETEVENTS: // it may hold some of the events that it wants
        return arguments[1] > 1 ? STOP_MOVES_TIMER : interrupted(arguments[4]);
    // These report EINTR only if they have done nothing yet.
    case CALL_IO_URING_ENTER:
    case CALL_ACCEPT:
    case CALL_RECEIVE:
    case CALL_WRITE:
    case CALL_SEND:
    case CALL_MULTIPLEXED:
        return STOP_MOVES_TIMER;
    default:
        return STOP_HARMS;
    }
}

// Which function shows depends on the kernel's version and on what its compiler inlined.
bool wchan_restarts_unharmed(const char *wchan) {
    static const char *const parts[] = {"futex",
                                        "nanosleep",
                                        "sys_pause",
                                        "sigsuspend",
                                        "do_poll",
                                        "do_sys_poll",
                                        "do_select",
                                        "poll_schedule_timeout",
                                        "pipe_read",
                                        "eventfd_read",
                                        "timerfd_read",
                                        "signalfd_",
                                        "do_msgrcv",
                                        "fcntl_setlk",
                                        "locks_lock_inode_wait"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(wchan, parts[i]))
            return true;
    return strcmp(wchan, "do_wait") == 0;
}
