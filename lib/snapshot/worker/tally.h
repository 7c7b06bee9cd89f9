// Walks a recording's samples and counts them by thread and stack.
#pragma once

#include "base/intern.h"
#include "snapshot/stacks/view.h"
#include "target/samples.h"

// Zero it, then set the first two.
struct tally {
    struct process_view *view;
    const struct request *request;
    VEC(struct look) changed_looks; // for the sampler; the caller empties it
    struct trace_table traces;
    struct intern_table keys; // of the counts
    VEC(struct thread_record) counts;
    VEC(struct account) accounts;
    struct map account_index; // tid to index + 1
    struct trace walked;
    bool has_closed_accounts;
};

// `copy` is NULL for the kinds that have none. With `may_survey`, a walk that meets unknown code
// counts nothing and gives false.
bool tally_add(struct tally *tally, struct sample sample, const struct thread_copy *copy,
               bool may_survey);

// Names what has been counted since the last call, and starts afresh.
struct process *tally_take(struct tally *tally, int64_t deadline);

void tally_free(struct tally *tally);
