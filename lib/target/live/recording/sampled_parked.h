// One tick's look at one thread of a recording.
#pragma once

#include "target/live/recording/sampled.h"

// Counts `count` periods for where the thread is now. False if it has gone.
bool sight_thread(struct sampler *sampler, struct sampled_thread *thread, uint32_t count);
// Hands over the periods for which it has not moved.
void flush_still(struct sampler *sampler, struct sampled_thread *thread);
