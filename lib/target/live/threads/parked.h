// Reads a thread that is parked in the kernel, without waking it.
#pragma once

#include "target/live/kernel/procfs.h"
#include "target/live/threads/stack_copy.h"

enum sighting {
    SEEN_WHOLE, // the copy is whole
    SEEN_RUNNING,
    SEEN_MOVING,   // it was parked, but ran during the copy
    SEEN_BLIND,    // it is parked, and we may not read where
    SEEN_NO_STACK, // `failure` says why it has none
    SEEN_GONE,
};

// What `wchan` tells of a thread that is SEEN_BLIND. It is unclear while the thread is still in a
// processor's queue, which can last a little beyond its parking.
enum blind_wait { BLIND_UNCLEAR, BLIND_FRAGILE, BLIND_STOPPABLE };

// One thread on its way through a look.
struct subject {
    const struct look *look;
    struct thread_files *files;
    struct thread_copy copy;
    struct proc_stat stat;
    enum sighting sighting;
    enum blind_wait blind_wait;
    int64_t pause_ns;
    bool is_delivered;
};

// Fills the thread's name and state, and as much of the rest as the result says. With no store,
// no memory is touched, so nothing can block.
void read_parked(struct live_process *process, struct subject *subject, struct stack_store *store);

// The same for a recording, where the very first read decides whether the thread is running. One
// that is SEEN_MOVING keeps the registers of the wait that it left. `stamp` was read just before.
void glimpse(struct live_process *process, struct subject *subject, uint64_t stamp,
             struct stack_store *store);

// Fills `stat`, and the thread's name and state. Each is false if the thread is gone.
bool describe_thread(struct live_process *process, struct subject *subject);
bool read_thread_name(struct live_process *process, struct thread_files *files,
                      char name[THREAD_NAME_SIZE]);

// The same, for a thread whose files need not stay open.
static inline void read_again(struct live_process *process, struct subject *subject,
                              struct stack_store *store) {
    read_parked(process, subject, store);
    thread_files_release(subject->files);
}

static inline bool is_running(const struct subject *subject) {
    return subject->sighting == SEEN_RUNNING || subject->sighting == SEEN_MOVING;
}

// The stamp that a copy made now would have; 0 if the thread is gone.
uint64_t read_stamp(struct live_process *process, struct thread_files *files);
