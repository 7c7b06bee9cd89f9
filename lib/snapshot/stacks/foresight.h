// Tells a target which files some walks are about to need, so that they need not wait for each.
#pragma once

#include "module/address_space.h"

// A zeroed one has seen nothing.
struct foresight {
    size_t modules_seen;
    struct map inodes; // of the files that have been loaded or foreseen
};

// Call it with each batch of copies before walking them. It does nothing unless the last batch met
// many new modules, which is rare.
void foresee_modules(struct foresight *foresight, const struct address_space *space,
                     const struct thread_copy *copies, size_t count);
void foresight_free(struct foresight *foresight);
