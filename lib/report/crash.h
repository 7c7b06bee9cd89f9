// What a core file says of its signal.
#pragma once

#include "model/snapshot.h"
#include "report/style.h"

// Neither writes anything for a live process.
void write_crash_text(const struct pen *pen, const struct process *process);
void write_crash_json(struct buffer *out, const struct process *process);
