// Split DWARF: a skeleton unit in the program, and its DIEs in a .dwo file or a .dwp package.
#pragma once

#include "dwarf/reader.h"

// Whether `unit` is a skeleton. It then gives the id that its other half has too.
bool skeleton_id(Dwarf_Die *unit, uint64_t *id);

// Cuts the sections of a package down to what the unit with that id contributed. False if none did.
bool package_narrow(struct bytes parts[DEBUG_PART_COUNT], uint64_t id);

// Opens the other half of `skeleton` and gives its DIE. `own` are the program's sections, and
// `split` those of a .dwo or .dwp file. False if that file does not hold it.
bool split_unit_open(struct die_reader *reader, Dwarf_Die *skeleton,
                     const struct debug_sections *own, const struct debug_sections *split,
                     Dwarf_Die *unit);
