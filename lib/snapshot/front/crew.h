// The capturers and workers of a front: finding a free one, starting another, retiring the idle.
#pragma once

#include "snapshot/front/child.h"

struct capturer {
    pid_t child;
    uint64_t serial;
    struct process_identity identity;
    char *debug_dirs; // joined, for comparing
    int channels[CHANNEL_COUNT];
    bool is_for_one_job, is_recording;
    pid_t last_worker; // the one whose cache knows the process
    bool is_busy;
    int64_t used_at; // 0 until its first job is over
};

struct worker {
    pid_t child;
    VEC(uint64_t) retired; // serials that it has yet to be told of
    uid_t target_uid;      // one user's files never pass through another's worker
    int socket;
    bool is_busy;
    int64_t used_at;
};

// Zero it, then set the first three.
struct crew {
    bool is_lasting;    // it serves a daemon, so capturers are kept for the next request
    size_t cache_limit; // of each worker
    int task_program;   // as in live_process
    VEC(struct capturer *) capturers;
    VEC(struct worker *) workers;
    struct graveyard graveyard;
    uint64_t last_serial;
    size_t busy_teams, recordings;
    uint64_t jobs, lost_workers; // so far
};

struct team {
    struct capturer *capturer;
    struct worker *worker;
};

enum { WORKERS_MAX = 128, RECORDINGS_MAX = 96 };

// Only one team works on a process at a time, so that requests do not fight over it. Recordings
// are apart from that.
bool crew_must_wait(const struct crew *crew, pid_t pid, const struct request *request);
// It may take over the identity's directory, and leaves -1 there then.
bool crew_hire(struct crew *crew, struct process_identity *identity, const struct request *request,
               struct team *team, struct error *error);
// A member that is lost is killed.
void crew_release(struct crew *crew, struct team team, bool is_capturer_lost, bool is_worker_lost);

// Retires those that have long been idle or whose process is gone, and collects the dead.
void crew_tidy(struct crew *crew);
// Kills all, without waiting.
void crew_dismiss(struct crew *crew);
void crew_free(struct crew *crew);
