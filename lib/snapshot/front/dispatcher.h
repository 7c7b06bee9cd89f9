// The heart of a front, in the daemon or in the command: it turns requests into jobs, and hands
// their answers back. It never blocks.
#pragma once

#include <event2/event.h>

#include "base/cursor.h"
#include "snapshot/front/caller.h"

#define DEFAULT_CACHE_LIMIT (512 * MIB)

// `is_lasting` keeps capturers ready for the next request. `cache_limit` applies to each worker.
struct dispatcher *dispatcher_new(struct event_base *events, bool is_lasting, size_t cache_limit);
// Tells all helper processes to go, without waiting for them. Open orders get no more answers.
void dispatcher_dismiss(struct dispatcher *dispatcher);
void dispatcher_free(struct dispatcher *dispatcher);
// For others that start helper processes: it has their settings, and collects their dead.
struct crew *dispatcher_crew(struct dispatcher *dispatcher);

// Gets framed responses, from the event loop. After the call with `is_last` the order is gone.
typedef void order_handler(void *context, struct bytes responses, bool is_last);

// The request must have passed request_check. It and the caller are copied.
struct order *dispatcher_submit(struct dispatcher *dispatcher, const struct caller *caller,
                                const struct request *request, order_handler *handle,
                                void *context);
// The handler is not called again. Jobs under way finish unheard, which keeps the caches.
void order_cancel(struct order *order);
// Makes a recording end soon, in the usual way. False if the order is not one.
bool order_finish(struct order *order);

struct dispatcher_counts {
    uint64_t workers, capturers, recordings; // now
    uint64_t jobs, lost_workers;             // so far
};

struct dispatcher_counts dispatcher_counts(const struct dispatcher *dispatcher);
