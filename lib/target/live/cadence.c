#include "target/live/cadence.h"

#include "base/random.h"

// A longer oversleep means that the sampler was stopped, which says nothing about the target. One
// sample would stand for all of it and swamp the others, so that time is left out.
#define OVERSLEEP_MAX (200 * MILLISECOND)
#define REST_MAX (100 * MILLISECOND)

static void plan(struct cadence *cadence) {
    cadence->planned =
        cadence->slot + (int64_t)random_below(&cadence->random, (uint64_t)cadence->period);
}

struct cadence cadence_start(int64_t period, int64_t now, uint64_t seed) {
    struct cadence cadence = {.period = period, .slot = now, .random = seed};
    plan(&cadence);
    cadence.due = cadence.planned;
    return cadence;
}

uint32_t cadence_begin_tick(struct cadence *cadence, int64_t now) {
    int64_t missed = MAX(now - cadence->planned, 0) / cadence->period;
    cadence->slot += (1 + missed) * cadence->period;
    cadence->last_tick = now;
    if (now - cadence->due > OVERSLEEP_MAX)
        missed = (cadence->due - cadence->planned) / cadence->period;
    return (uint32_t)(1 + missed);
}

// Resting for as long as the tick took keeps the sampler to half a processor.
void cadence_end_tick(struct cadence *cadence, int64_t now) {
    plan(cadence);
    cadence->due = MAX(cadence->planned, now + MIN(now - cadence->last_tick, REST_MAX));
}
