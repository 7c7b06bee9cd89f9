// One process of one request, in the hands of a team. The front waits for it without blocking.
#pragma once

#include <event2/event.h>

#include "snapshot/front/caller.h"
#include "snapshot/front/crew.h"

struct job;

enum job_end { JOB_ANSWERED, JOB_LOST_WORKER, JOB_WANTS_SUCCESSOR };

struct job_setup {
    struct event_base *events;
    struct crew *crew;
    struct team team;
    // These two outlive the job.
    const struct request *request;
    const struct caller *caller;
    unsigned rights;
    int64_t deadline;          // of a snapshot
    int64_t duration;          // of a recording, in place of the request's
    bool is_bare, is_optional; // as in job_head
    // Gets the framed responses of each part of a recording but the last.
    void (*progressed)(void *context, struct bytes responses);
    // Gets the framed responses, or an error's. The team has been released by then.
    void (*finished)(void *context, struct job *job, struct bytes responses, enum job_end end);
    void *context;
};

// `finished` is called later, from the event loop, exactly once unless the job is aborted.
struct job *job_start(const struct job_setup *setup);
// Makes a recording end soon.
void job_hurry(struct job *job);
// Kills the team.
void job_abort(struct job *job);

// Whether the worker has done nothing since the last call, because it waits for the target.
bool job_is_stalled(struct job *job);
