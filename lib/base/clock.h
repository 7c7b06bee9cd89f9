// Times are nanoseconds; a deadline is a time on the monotonic clock.
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NO_DEADLINE INT64_MAX

static inline int64_t clock_read(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

// A negative span counts as none.
static inline struct timespec timespec_of(int64_t span) {
    return span > 0 ? (struct timespec){span / SECOND, span % SECOND} : (struct timespec){0};
}

static inline struct timeval timeval_of(int64_t span) {
    struct timespec time = timespec_of(span);
    return (struct timeval){time.tv_sec, time.tv_nsec / MICROSECOND};
}
