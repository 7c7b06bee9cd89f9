// Waits and deadlocks in the JSON report. Each function writes members that are not the first.
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

// A thread's "waits_for" and "kernel_frames".
void write_wait_json(struct buffer *out, const struct wait *wait);
void write_deadlocks_json(struct buffer *out, const struct process *process);
