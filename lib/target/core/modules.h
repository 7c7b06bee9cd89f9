// The files that a core's process had mapped. A core holds little of them but their first pages,
// which tell whether a file found now is the same build.
#pragma once

#include "target/core/core.h"

#define MODULE_HEADER_SIZE (4 * KIB)

void core_modules_init(struct core *core);
void core_modules_free(struct core *core);

// The file of a mapping, which stays the core's; or -1, and a note says why.
int core_module_fd(struct core *core, const struct mapping *mapping);
// The same, for the caller to close. A worker may not duplicate a descriptor.
int core_module_take_fd(struct core *core, const struct mapping *mapping);
