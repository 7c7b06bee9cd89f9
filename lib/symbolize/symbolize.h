// From an address in a module to its functions, files and lines.
#pragma once

#include "module/module.h"

// The frames of `address`, one of the file's own: innermost first, and none if nothing is known.
// Without `with_source` they have names only, and only Go has inlined ones. The module owns and
// caches them.
struct source_frames symbolize(struct module *module, const struct module_origin *origin,
                               uint64_t address, bool with_source);
// The same into an empty list, with no cache: for a long run of addresses that seldom repeat.
void symbolize_once(struct module *module, const struct module_origin *origin, uint64_t address,
                    bool with_source, struct source_frame_list *frames);
