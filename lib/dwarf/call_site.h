// What a caller's DWARF says it passed. That is all there is of an argument whose register has been
// used for something else since.
#pragma once

#include "dwarf/location.h"

// The record of the call that made `frame`. False if there is none, or if a tail call may have come
// in between. If `target` is filled, it computes the address that was called, for the caller to
// check; otherwise its `valp` is NULL.
bool call_site_of(const struct dwarf_frame *frame, Dwarf_Die *site, Dwarf_Attribute *target);

// The expression for what was passed as `parameter`, or if that is NULL in the register.
bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
                        Dwarf_Attribute *value);

// Whether the operation names a register as a location.
bool is_register_location(const Dwarf_Op *operation, uint64_t *number);
