// Finds the separate files that hold a module's debug information, and checks that they belong to
// it.
#pragma once

#include "module/module.h"

// By build id, then by debug link. NULL if there is none; `problem` then tells of one that was
// there but did not match.
struct image *find_debug_file(const struct image *image, const struct module_origin *origin,
                              struct error *problem);

// The file that dwz moved shared parts of `image`'s DWARF to. False if it names one that is
// missing.
bool find_shared_debug_file(const struct image *image, const struct module_origin *origin,
                            struct image **shared, struct error *problem);
