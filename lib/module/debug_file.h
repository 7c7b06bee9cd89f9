// Finds the separate files that hold a module's debug information, and checks that they belong to
// it.
#pragma once

#include "module/module.h"

// By build id, then by debug link. NULL if there is none; `problem` then tells of one that was
// there but did not match.
struct image *find_debug_file(const struct image *image, const struct module_origin *origin,
                              struct error *problem);

// The name and build id of the file that dwz moved shared parts of `image`'s DWARF to; or NULL.
const char *shared_debug_link(const struct image *image, struct bytes *build_id);

// Finds that file. False if `image` names one that is missing.
bool find_shared_debug_file(const struct image *image, const struct module_origin *origin,
                            struct image **shared, struct error *problem);

// Gives the module's DWARF the .dwo or .dwp file that it needs for `address`, if it needs one.
// False, and only then is `problem` filled, the first time that one is missing.
bool find_split_unit(struct module *module, const struct module_origin *origin, uint64_t address,
                     struct error *problem);
