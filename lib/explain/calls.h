// Turns the system calls that threads are in into waits.
#pragma once

#include "explain/evidence.h"
#include "explain/futex.h"

// How a call's arguments are read.
enum call_form {
    FORM_OTHER,
    FORM_FUTEX,
    FORM_READ,
    FORM_WRITE,
    FORM_ACCEPT,
    FORM_CONNECT,
    FORM_POLL,
    FORM_PPOLL,
    FORM_FLOCK,
    FORM_FCNTL,
    FORM_WAIT,
    FORM_WAITID,
    FORM_SLEEP,
    FORM_CLOCK_SLEEP,
    FORM_CLOCK_SLEEP_64,
    FORM_RESTART,
    FORM_SOCKETCALL,
    FORM_COUNT,
};

enum call_form call_form_of(const char *syscall_name);

// All that a thread's wait depends on. It has no padding, so that equal ones have equal bytes.
struct waiting_call {
    uint64_t arguments[4];
    uint8_t operand[OPERAND_SIZE]; // in place of the argument that points to it
    uint8_t operand_size;
    uint8_t hint;  // enum futex_hint
    uint16_t form; // enum call_form
    pid_t tid;     // only for a thread whose kernel frames are wanted
};

// Clears what makes no difference to the wait, so that more calls are equal.
struct waiting_call call_make(enum call_form form, enum futex_hint hint,
                              const struct thread_evidence *evidence);

// Fills in one wait for each call, with one batch of reads and one of inquiries. `tids` has a
// thread for each. Owners are as futex_identify gives them, and texts go into `arena`.
void calls_identify(struct target *target, const struct waiting_call *calls, const pid_t *tids,
                    size_t count, struct wait *waits, struct arena *arena);
