// What a core file says of its signal.
#pragma once

#include "model/snapshot.h"
#include "report/common/pen.h"

// Writes nothing for a live process.
void write_crash_text(const struct pen *pen, const struct process *process);
