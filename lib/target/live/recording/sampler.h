// Samples a process in the capturer, between the worker's requests and without waiting for them.
#pragma once

#include "target/live/kernel/process.h"
#include "target/samples.h"

// The process must have been surveyed. It lasts as long as the capturer.
struct sampler *sampler_new(struct live_process *process, const struct sample_plan *plan);

// Ticks until `channel` is readable.
void sampler_run_until_asked(struct sampler *sampler, int channel);

// Copies these threads in the new way from now on.
void sampler_change_looks(struct sampler *sampler, const struct look *looks, size_t count);

// Ticks until the plan says, or until the worker should act, and replaces `out` with a batch.
void sampler_collect(struct sampler *sampler, const struct sample_plan *plan, struct buffer *out);
