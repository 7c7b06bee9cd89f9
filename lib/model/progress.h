// What a thread did over several looks.
#pragma once

#include "base/util.h"

enum progress_kind {
    PROGRESS_STILL,  // it never ran
    PROGRESS_MOVING, // it ran a little, or is new
    PROGRESS_BUSY,
    PROGRESS_KIND_COUNT,
};

struct progress {
    uint8_t kind; // enum progress_kind
    unsigned cpu_percent;
    // For a busy thread: the function that it was seen in most often, and how often.
    const char *spot;
    unsigned spot_looks;
};
