// One watched process, and how long each of its threads has stood still. It uses only those files
// of /proc that a process cannot keep us waiting on.
#pragma once

#include "base/map.h"
#include "daemon/config/service.h"
#include "model/thread.h"

// What is known of the wait that a thread stands still in.
enum verdict {
    VERDICT_NONE,
    VERDICT_SUSPECT, // it may be for a lock, which only a snapshot can tell
    VERDICT_HARMLESS,
    VERDICT_LOCK,
};

enum { HARMLESS_PLACES = 4 };

struct watched_thread {
    pid_t tid;
    int schedstat; // -1 if it is not kept open
    uint64_t stamp;
    int64_t still_since;
    uint64_t harmless_places[HARMLESS_PLACES]; // the latest first
    // These last until it moves.
    struct standstill {
        uint8_t state;   // enum thread_state; unknown until it is needed
        uint8_t verdict; // enum verdict
        bool is_reported;
        uint64_t place; // stands for its pc and sp; 0 if those are unknown
        uint64_t cause; // the same for threads that wait for the same thing
    } still;
    // This outlasts a move, since a stop or a signal wakes a thread without freeing it.
    struct deadlock_part {
        pid_t cycle;           // the lowest id in it; 0 if the thread is in none
        int64_t doubted_since; // when it first moved; 0 if it has not since a snapshot or a stop
        bool is_reported;
    } deadlock;
};

struct watched {
    struct process_identity identity;
    const struct service *service;
    int tasks;
    long *spare_fds; // shared by all
    VEC(struct watched_thread) threads;
    int64_t polled_at, cpu_time;
    int64_t busy_since; // since when it has been over the service's limit, or 0
    bool is_busy_reported;
    int64_t examined_at;
    bool is_dropped; // it has gone, or has left the service
};

// Takes over the identity's directory.
struct watched *watched_new(const struct process_identity *identity, const struct service *service,
                            long *spare_fds);
void watched_free(struct watched *watched);

// False if it has gone.
bool watched_poll(struct watched *watched);

enum thread_state watched_state(const struct watched *watched, struct watched_thread *thread);
// The trigger whose time it has outlasted; TRIGGER_COUNT if it is not stuck.
enum trigger watched_stuck(const struct watched *watched, const struct watched_thread *thread);
static inline bool is_held(enum thread_state state) {
    return state == STATE_STOPPED || state == STATE_TRACED;
}

// A later wait at the same place then needs no snapshot.
void watched_remember_harmless(struct watched_thread *thread);
