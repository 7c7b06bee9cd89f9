// When a recording's ticks are due, and how much time each stands for.
#pragma once

#include "base/clock.h"
#include "base/util.h"

struct cadence {
    int64_t period;
    int64_t slot;      // the start of the period that the next tick belongs to
    int64_t planned;   // a random moment in it, so that no rhythm of the target's can match ours
    int64_t due;       // that, or later if we need the rest
    int64_t last_tick; // when it began
    int64_t missed;    // periods, lately, for each tick
    uint64_t random;
};

struct cadence cadence_start(int64_t period, int64_t now, uint64_t seed);

// Begins a tick, and says how many periods it stands for: its own, and those that it came too late
// for. A target that slows the sampler down thus gets no less weight.
uint32_t cadence_begin_tick(struct cadence *cadence, int64_t now);
void cadence_end_tick(struct cadence *cadence, int64_t now);
