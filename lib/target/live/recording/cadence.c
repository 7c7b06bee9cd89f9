#include "target/live/recording/cadence.h"

#include "base/random.h"

// A gap that is longer than this, and than several of those before it, is a stall: the sampler was
// stopped or starved. One sample would stand for all of it and swamp the others, so it is left out.
#define GAP_MAX (50 * MILLISECOND)
// The first tick reads every thread.
#define FIRST_GAP (250 * MILLISECOND)
enum { GAP_GROWTH_MAX = 4 };
#define REST_MAX (100 * MILLISECOND)

static void plan(struct cadence *cadence) {
    cadence->planned =
        cadence->slot + (int64_t)random_below(&cadence->random, (uint64_t)cadence->period);
}

struct cadence cadence_start(int64_t period, int64_t now, uint64_t seed) {
    struct cadence cadence = {
        .period = period, .slot = now, .missed = FIRST_GAP / period, .random = seed};
    plan(&cadence);
    cadence.due = cadence.planned;
    return cadence;
}

uint32_t cadence_begin_tick(struct cadence *cadence, int64_t now) {
    int64_t missed = MAX(now - cadence->planned, 0) / cadence->period;
    cadence->slot += (1 + missed) * cadence->period;
    cadence->last_tick = now;
    bool is_stall = missed * cadence->period > GAP_MAX && missed > GAP_GROWTH_MAX * cadence->missed;
    // What is usual follows a rise within a few ticks, and a fall more slowly.
    cadence->missed = MAX(MIN(missed, GAP_GROWTH_MAX * (cadence->missed + 1)), cadence->missed / 2);
    return is_stall ? 1 : (uint32_t)(1 + missed);
}

// Resting for as long as the tick took keeps the sampler to half a processor.
void cadence_end_tick(struct cadence *cadence, int64_t now) {
    plan(cadence);
    cadence->due = MAX(cadence->planned, now + MIN(now - cadence->last_tick, REST_MAX));
}
