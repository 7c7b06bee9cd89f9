// Names from Go's own tables, which survive stripping and are what its runtime prints.
#pragma once

#include "go/code.h"

// Appends the frames of `address`; false if no Go function is there. Inlined ones are named even
// without source, since that costs nothing here.
bool go_symbolize(const struct go_code *code, uint64_t address, bool with_source,
                  struct arena *arena, struct source_frame_list *frames);
