// What a caller's DWARF says it passed. That is all there is of an argument whose register has been
// used for something else since.
#pragma once

#include "dwarf/values/location.h"

struct call_site {
    Dwarf_Die die;
    struct dwarf_frame frame; // that made the call; after a tail call, one that is gone
    // Unless its `valp` is NULL, it computes the address that was called, which must be checked.
    Dwarf_Attribute target;
};

// The record of the call that made `frame`. False if there is none, or if it is not sure which.
bool call_site_of(const struct dwarf_frame *frame, struct call_site *site);

// The expression for what was passed as `parameter`, or if that is NULL in the register.
bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
                        Dwarf_Attribute *value);

// Whether the operation names a register as a location.
bool is_register_location(const Dwarf_Op *operation, uint64_t *number);
