#include "debugger/worker/vigil.h"

#include <sched.h>

#include "base/clock.h"
#include "base/util.h"

#define VIGIL_SPAN (100 * MICROSECOND)
// On a busy machine, one who yields waits out another's time slice, while a sleeper is woken at
// once. So a long wait stops all vigils of this process for many times as long.
#define LONG_WAIT (500 * MICROSECOND)
#define REST_MAX SECOND
enum { REST_PER_WAIT = 50 };

static int64_t rest_until;

int64_t vigil_begin(void) {
    return clock_now() + VIGIL_SPAN;
}

bool vigil_goes_on(int64_t end) {
    int64_t before = clock_now();
    if (before > end || before < rest_until)
        return false;
    sched_yield();
    int64_t wait = clock_now() - before;
    if (wait > LONG_WAIT)
        rest_until = before + MIN(wait * REST_PER_WAIT, REST_MAX);
    return true;
}
