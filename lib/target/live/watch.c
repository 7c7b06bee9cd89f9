#include "target/live/watch.h"

#define SHORT_WATCH (300 * MICROSECOND)
#define LONG_WATCH (25 * MILLISECOND)
#define BETWEEN_LOOKS (15 * MICROSECOND)
// With no more subjects than this, their files stay open between looks.
enum { OPEN_SUBJECTS_MAX = 16 };

// A stop can cut short a write that is under way. A thread that spends its time in the kernel may
// well be in one, and is likely to park soon. One that only computes is neither.
static bool works_in_kernel(const struct subject *subject) {
    return subject->sighting == SEEN_MOVING ||
           subject->stat.system_ticks * 8 > subject->stat.user_ticks;
}

void watch_running(struct live_process *process, struct subject *subjects, size_t count,
                   struct stack_store *store, enum watch watch, int64_t deadline) {
    deadline = MIN(deadline, clock_now() + (watch == WATCH_BRIEFLY ? SHORT_WATCH : LONG_WATCH));
    for (int64_t now = clock_now(); now < deadline; now = clock_now()) {
        bool is_worth_waiting = false;
        for (struct subject *subject = subjects; subject < subjects + count; subject++) {
            if (!is_running(subject))
                continue;
            read_parked(process, subject, store);
            if (count > OPEN_SUBJECTS_MAX)
                thread_files_release(subject->files);
            is_worth_waiting |=
                is_running(subject) && (watch != WATCH_THOSE_IN_KERNEL || works_in_kernel(subject));
        }
        if (!is_worth_waiting)
            break;
        struct timespec pause = timespec_of(BETWEEN_LOOKS);
        nanosleep(&pause, NULL);
    }
    for (size_t i = 0; i < count; i++)
        thread_files_release(subjects[i].files);
}
