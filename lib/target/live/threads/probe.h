// One perf sample: a running thread's registers and the innermost part of its stack, taken by a
// timer interrupt.
#pragma once

#include "target/live/threads/by_proc.h"

struct probe {
    int clock;
    int watchpoint; // on the look's anchor, or -1
    struct perf_event_mmap_page *ring;
    int64_t delay; // 0 if only user code may be sampled, and the delay is fixed
};

enum { ANY_PROCESSOR = -1 };

// Asks for a sample of the look's thread, or of whatever runs on `processor`. On failure errno
// says why.
bool probe_open(struct probe *probe, const struct look *look, int processor);
// The same for a thread, with as much stack as a sample can hold.
bool probe_open_large(struct probe *probe, pid_t tid);
// Asks a probe that has fired for another sample, once the thread has run for `delay`.
bool probe_rearm(struct probe *probe, int64_t delay);
void probe_close(struct probe *probe);

// `clock` also becomes readable then.
bool probe_has_fired(const struct probe *probe);
// How long the thread has run since the probe was opened.
int64_t probe_run_time(const struct probe *probe);

// Fills the subject's copy from a probe that has fired. False if it caught another thread.
bool probe_read(const struct probe *probe, struct live_process *process, struct subject *subject,
                struct stack_store *store);
