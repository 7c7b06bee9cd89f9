#include "target/live/threads/by_perf.h"

#include <errno.h>
#include <poll.h>

#include "target/live/threads/probe.h"

enum { PROBES_MAX = 128, PROCESSOR_SUBJECTS_MAX = 16, PROCESSOR_TRIES = 3 };
#define PROCESSOR_PATIENCE (500 * MICROSECOND)
#define BETWEEN_CHECKS (300 * MICROSECOND)
// A thread that has run this long without a sample stays in the kernel, where we may take none.
#define RUN_TIME_MAX (25 * MILLISECOND)

static bool wants_sample(const struct subject *subject) {
    return is_running(subject) && !subject->look->shuns_samples;
}

static bool await(struct pollfd *clocks, size_t count, int64_t span) {
    struct timespec time = timespec_of(span);
    return ppoll(clocks, count, &time, NULL) > 0;
}

void sample_processors(struct live_process *process, struct subject *subjects, size_t count,
                       struct stack_store *store) {
    for (size_t i = 0; i < count && count <= PROCESSOR_SUBJECTS_MAX; i++) {
        struct subject *subject = &subjects[i];
        for (int tries = 0; tries < PROCESSOR_TRIES && wants_sample(subject); tries++) {
            struct probe probe;
            if (!probe_open(&probe, subject->look, subject->stat.processor))
                return;
            await(&(struct pollfd){probe.clock, POLLIN}, 1, PROCESSOR_PATIENCE);
            if (!probe_has_fired(&probe) || !probe_read(&probe, process, subject, store))
                read_again(process, subject, store);
            probe_close(&probe);
        }
    }
}

// The probes that are open, as three parallel lists.
struct sampling {
    struct live_process *process;
    struct stack_store *store;
    size_t count;
    struct subject *subjects[PROBES_MAX];
    struct probe probes[PROBES_MAX];
    struct pollfd clocks[PROBES_MAX];
};

static bool start(struct sampling *sampling, struct subject *subject) {
    size_t at = sampling->count;
    if (!probe_open(&sampling->probes[at], subject->look, ANY_PROCESSOR))
        return false;
    sampling->subjects[at] = subject;
    sampling->clocks[at] = (struct pollfd){sampling->probes[at].clock, POLLIN};
    sampling->count++;
    return true;
}

static void finish(struct sampling *sampling, size_t at) {
    probe_close(&sampling->probes[at]);
    size_t last = --sampling->count;
    sampling->subjects[at] = sampling->subjects[last];
    sampling->probes[at] = sampling->probes[last];
    sampling->clocks[at] = sampling->clocks[last];
}

// Whether there is no more to expect of this probe.
static bool check(struct sampling *sampling, size_t at, bool is_overdue) {
    struct subject *subject = sampling->subjects[at];
    const struct probe *probe = &sampling->probes[at];
    if (probe_has_fired(probe)) {
        probe_read(probe, sampling->process, subject, sampling->store);
        return true;
    }
    if (!is_overdue && !sampling->clocks[at].revents) // which tells of its exit
        return false;
    read_again(sampling->process, subject, sampling->store);
    return !is_running(subject) || probe_run_time(probe) > RUN_TIME_MAX;
}

void sample_threads(struct live_process *process, struct subject *subjects, size_t count,
                    struct stack_store *store, int64_t deadline) {
    struct sampling sampling = {process, store};
    for (size_t next = 0; (next < count || sampling.count) && clock_now() < deadline;) {
        for (; next < count && sampling.count < PROBES_MAX; next++)
            if (wants_sample(&subjects[next]) && !start(&sampling, &subjects[next]) &&
                errno == ENOBUFS && sampling.count)
                break;
        bool is_overdue = sampling.count && !await(sampling.clocks, sampling.count,
                                                   BETWEEN_CHECKS * (int64_t)sampling.count);
        for (size_t at = sampling.count; at--;)
            if (check(&sampling, at, is_overdue))
                finish(&sampling, at);
    }
    while (sampling.count)
        finish(&sampling, 0);
}
