// Reads a thread that is parked in the kernel through /proc, without waking it.
#pragma once

#include "target/live/threads/subject.h"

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

// The stamp that a copy made now would have; 0 if the thread is gone.
uint64_t read_stamp(struct live_process *process, struct thread_files *files);
