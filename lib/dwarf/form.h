// The ways that DWARF encodes an attribute's value.
#pragma once

#include "base/cursor.h"

struct unit_format {
    uint16_t version;
    uint8_t address_size, offset_size;
};

enum { SIZE_VARIES = -1 };

// SIZE_VARIES also stands for a form that is not known.
int form_size(struct unit_format format, uint64_t form);

// Moves past a value, and gives it if it is a number. A form that is not known fails the cursor.
uint64_t form_read(struct cursor *cursor, struct unit_format format, uint64_t form);
