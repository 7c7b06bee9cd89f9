// Finds the descendants of some processes, as they come.
#pragma once

#include "base/map.h"
#include "target/live/kernel/identity.h"

// A zeroed one has no members.
struct family {
    struct map members; // to whether it is one still, + 1: an id can pass to a stranger
    pid_t last_id;      // the kernel's last at the last look; 0 before the first
    pid_t retry_from;
};

void family_add(struct family *family, pid_t pid);
// Adds the members' descendants that are new since the last call, to `found` as well.
void family_grow(struct family *family, struct pid_list *found);
void family_free(struct family *family);
