// Finds the Go objects in a file: an archive's members, or the file itself.
#pragma once

#include "base/cursor.h"

struct go_member {
    char name[17];       // empty outside an archive
    uint8_t quantum;     // see go_function
    struct bytes object; // from the zero byte before its magic; empty if it has no such part
};

// Start with a cursor at the start of the file. False after the last, and then `failed` says
// whether the archive is damaged.
bool go_member_next(struct cursor *cursor, struct go_member *member);
