// Gets the stacks that a recording owes for threads that it saw running: by a perf sample as soon
// as the thread runs on, or else by a stop.
#pragma once

#include "target/live/recording/sampled.h"

// Hands over the thread's perf sample, if one has arrived.
void running_collect(struct sampler *sampler, struct sampled_thread *thread);
// The thread was seen running, and that stands for `count` periods.
void running_count(struct sampler *sampler, struct sampled_thread *thread, uint32_t count);
// Ends a tick: stops the threads that cannot have a perf sample.
void running_stop_others(struct sampler *sampler);
// Gives up on what is owed, and closes the thread's probe.
void running_settle(struct sampler *sampler, struct sampled_thread *thread);
