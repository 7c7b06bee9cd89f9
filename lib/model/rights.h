// What a caller may see of a process, and do to it.
#pragma once

#include "model/request.h"

enum {
    RIGHT_STACKS = 1 << 0,    // names, lines, module offsets and thread states
    RIGHT_ADDRESSES = 1 << 1, // absolute ones, which undo address space randomisation
    RIGHT_KERNEL_FRAMES = 1 << 2,
    RIGHT_DATA = 1 << 3, // what the target holds: paths, peers, labels
    RIGHT_REGISTERS = 1 << 4,
    RIGHT_MEMORY = 1 << 5,
    RIGHT_FREEZE = 1 << 6, // also to stop threads that need no stop
    RIGHT_ENGINE = 1 << 7,
    // To name files, which are opened with the daemon's rights. No grant gives it.
    RIGHT_FILES = 1 << 8,
    RIGHTS_ALL = (1 << 9) - 1,
};

// The word for one of them in a configuration file.
const char *right_name(unsigned right);

// The rights without which a request is refused.
unsigned rights_needed(const struct request *request);
