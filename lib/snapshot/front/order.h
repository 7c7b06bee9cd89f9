// One request on its way through a dispatcher: its processes, and their jobs.
#pragma once

#include <sys/queue.h>

#include "base/map.h"
#include "snapshot/front/dispatcher.h"
#include "snapshot/front/family.h"
#include "snapshot/front/job.h"

// What all orders of a dispatcher work with.
struct workshop {
    struct event_base *events;
    struct crew crew;
    struct event *turn; // makes the dispatcher look at its orders again
};

struct running_job {
    struct job *job;
    pid_t pid;
    int64_t started_at;
    bool is_stalled, is_bare;
};

struct order {
    TAILQ_ENTRY(order) link;
    struct workshop *workshop;
    struct caller caller;
    order_handler *handle; // NULL once cancelled
    void *context;
    bool takes_turns; // its jobs count towards its user's share, and wait for a processor
    int64_t deadline; // a process that is still waiting then gets an error
    struct arena arena;
    struct request request;
    bool is_listed;
    struct pid_list pids; // those from `started` on are waiting
    size_t started;
    struct map taken;     // what has become of each process that got a job
    struct buffer errors; // responses that have not been handed over yet
    VEC(struct running_job) jobs;
    int64_t end; // no further job is asked for after it
    struct family family;
    struct event *family_timer; // NULL unless children are followed
};

struct order *order_new(struct workshop *workshop, const struct caller *caller,
                        const struct request *request, order_handler *handle, void *context);
// Aborts its jobs.
void order_free(struct order *order);

static inline bool order_is_waiting(const struct order *order) {
    return !order->is_listed || order->started < order->pids.count;
}

// Does one short piece of work, such as starting a job if `may_start`. False if there is none to
// do.
bool order_advance(struct order *order, bool may_start);
// Hands over its errors. True if it is finished, and has said so.
bool order_report(struct order *order);
