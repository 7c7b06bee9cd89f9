// The notes of a Linux core file, as the kernel and gdb write them.
#pragma once

#include "target/core/layout.h"

// Adds what it understands of a PT_NOTE segment. The layout's `arch` must be set.
void core_notes_read(struct core_file *file, struct file_span segment, struct core_layout *layout);
