// What the listings of `stackpeek inspect` share, whatever the kind of file.
#pragma once

#include "model/request.h"
#include "report/common/output.h"

struct inspection {
    struct output *output;
    struct text_list wanted; // parts of functions' names; none means all
    size_t shown, damaged;   // counts of functions
};

// Starts a function's entry, if it is wanted. `name` may be NULL.
bool inspect_begin_function(struct inspection *inspection, const char *name, uint64_t start,
                            uint64_t end);
// Says that a part of the function just begun cannot be read.
void inspect_damage(struct inspection *inspection, const char *part);
