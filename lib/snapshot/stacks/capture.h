// Brings a view's stacks up to date: copies the threads that have run, walks the copies, and looks
// again at those whose walk ran into something that a better copy would hold.
#pragma once

#include "snapshot/stacks/view.h"

// Of the time allowed, some is kept for naming what was captured.
static inline int64_t capture_deadline(int64_t deadline) {
    return deadline - MIN(MAX(deadline - clock_now(), 0) / 5, 500 * MILLISECOND);
}

// `pause` is the longest that a thread was held.
bool capture_threads(struct process_view *view, const struct request *request, int64_t *pause,
                     struct error *error);

// Walks one copy into the record's trace. If a better copy would get further, it sets `needs_look`
// and widens the look. With `may_survey`, it gives false where a newer survey might help.
bool capture_walk(struct process_view *view, const struct request *request,
                  const struct thread_copy *copy, struct thread_record *record, bool may_survey);
