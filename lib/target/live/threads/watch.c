#include "target/live/threads/watch.h"

#define SHORT_WATCH (300 * MICROSECOND)
// A long watch lasts while the thread runs for some 25 ms, which takes longer on a busy machine.
enum { LONG_WATCH_TICKS = 3 };
#define LONG_WATCH_MAX (150 * MILLISECOND)
#define BETWEEN_LOOKS (15 * MICROSECOND)
// With no more subjects than this, their files stay open between looks.
enum { OPEN_SUBJECTS_MAX = 16 };

// A stop can cut short a write that is under way. A thread that spends its time in the kernel may
// well be in one, and is likely to park soon. One that only computes is neither.
static bool works_in_kernel(const struct subject *subject) {
    return subject->sighting == SEEN_MOVING ||
           subject->stat.system_ticks * 8 > subject->stat.user_ticks;
}

static uint64_t ticks_of(const struct subject *subject) {
    return subject->stat.user_ticks + subject->stat.system_ticks;
}

void watch_running(struct live_process *process, struct subject *subjects, size_t count,
                   struct stack_store *store, enum watch watch, int64_t deadline) {
    deadline = MIN(deadline, clock_now() + (watch == WATCH_BRIEFLY ? SHORT_WATCH : LONG_WATCH_MAX));
    uint64_t *ends = NEW_ARRAY(uint64_t, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = ticks_of(&subjects[i]) + LONG_WATCH_TICKS;
    for (int64_t now = clock_now(); now < deadline; now = clock_now()) {
        bool is_worth_waiting = false;
        for (struct subject *subject = subjects; subject < subjects + count; subject++) {
            if (!is_running(subject))
                continue;
            read_parked(process, subject, store);
            if (count > OPEN_SUBJECTS_MAX)
                thread_files_release(subject->files);
            is_worth_waiting |= is_running(subject) &&
                                ticks_of(subject) < ends[subject - subjects] &&
                                (watch != WATCH_THOSE_IN_KERNEL || works_in_kernel(subject));
        }
        if (!is_worth_waiting)
            break;
        struct timespec pause = timespec_of(BETWEEN_LOOKS);
        nanosleep(&pause, NULL);
    }
    for (size_t i = 0; i < count; i++)
        thread_files_release(subjects[i].files);
    free(ends);
}
