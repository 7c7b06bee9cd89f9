// The system calls that a thread can wait in, apart from any architecture's numbers for them.
// Variants with the same arguments, such as futex_time64, share one.
#pragma once

#include <stdint.h>

enum call {
    CALL_OTHER,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_EPOLL_PWAIT,
    CALL_EPOLL_PWAIT2,
    CALL_EPOLL_WAIT,
    CALL_FCNTL,
    CALL_FLOCK,
    CALL_FUTEX,
    CALL_FUTEX_WAITV,
    CALL_IO_GETEVENTS,
    CALL_IO_URING_ENTER,
    CALL_MESSAGE_RECEIVE, // msgrcv and mq_timedreceive
    CALL_MULTIPLEXED,     // a socket or semaphore call made through socketcall or ipc
    CALL_MULTIPLEXED_CONNECT,
    CALL_PAUSE,   // and rt_sigsuspend
    CALL_POLL,    // and ppoll
    CALL_READ,    // and readv
    CALL_RECEIVE, // recvfrom, recvmsg and recvmmsg
    CALL_RESTART,
    CALL_SELECT, // and pselect6
    CALL_SEMOP,
    CALL_SEMTIMEDOP,
    CALL_SEND, // sendto and sendmsg
    CALL_SIGTIMEDWAIT,
    CALL_SLEEP,
    CALL_WAIT4, // and waitpid
    CALL_WAITID,
    CALL_WRITE, // and writev
};

// A list of these ends with CALL_OTHER.
struct call_number {
    uint16_t number;
    uint8_t call; // enum call
    // Unless it is 0, the entry holds only if the low half of the first argument is this.
    uint8_t operation;
};
