// Who asks a dispatcher for work.
#pragma once

#include "model/rights.h"
#include "target/live/kernel/identity.h"

// When a caller's rights are asked for.
enum occasion {
    OCCASION_LISTING, // the process has a name that was asked for
    OCCASION_START,
    OCCASION_ANSWER, // again, since the process or the rules may have changed
};

struct caller {
    uid_t uid; // callers take turns by this
    // The rights to that process, which include `needed`; or 0 and why. NULL stands for all.
    unsigned (*judge)(void *context, const struct process_identity *process, unsigned needed,
                      enum occasion occasion, struct error *error);
    void *context;
};

static inline unsigned caller_rights(const struct caller *caller,
                                     const struct process_identity *process, unsigned needed,
                                     enum occasion occasion, struct error *error) {
    return caller->judge ? caller->judge(caller->context, process, needed, occasion, error)
                         : RIGHTS_ALL;
}
