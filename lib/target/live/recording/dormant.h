// Most threads of a large process never run during a recording. The process's own CPU clock can
// vouch for all of them at once, which is far cheaper than asking each.
#pragma once

#include "target/live/recording/sampled.h"

// Whether none of the threads that are not `is_lively` has run since the last call. The clock lags
// by up to a scheduler tick, so a thread can lose one sample when it first wakes.
bool dormant_threads_rest(struct sampler *sampler);
