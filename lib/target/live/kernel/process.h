// A live process as the capturer knows it: its threads' /proc files, its mappings and its memory.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "target/live/kernel/identity.h"
#include "target/live/kernel/task_iterator.h"
#include "target/target.h"

enum thread_file {
    FILE_SCHEDSTAT,
    FILE_SYSCALL,
    FILE_STAT,
    FILE_COMM,
    FILE_STATUS,
    FILE_WCHAN,
    FILE_COUNT
};

// A thread's /proc files, opened on first use.
struct thread_files {
    pid_t tid;
    int fds[FILE_COUNT];
    uint8_t kept; // one bit for each that stays open between requests
};

enum { PROGRAM_NOT_LOADED = -2 };

struct live_process {
    struct process_identity identity;
    const struct arch *arch;
    int tasks;             // /proc/PID/task
    int maps;              // bound to the address space of the last survey
    int mem;               // the same; -1 without the right to open it
    bool keeps_to_program; // after an exec, surveys fail
    atomic_int living_tid; // one that has the address space: the main thread may have exited
    VEC(struct thread_files) threads;
    struct map thread_index;       // tid to index + 1
    atomic_long spare_fds;         // how many more may be kept open
    pthread_mutex_t mappings_lock; // held to replace them, and by other threads to read them
    struct mappings mappings;
    int task_program; // the BPF iterator; -1 if it cannot be had
    struct task_records records;
};

// `keeps_files` suits a process that will be looked at again. Call it before starting any thread.
void process_init(struct live_process *process, const struct process_identity *identity,
                  bool keeps_files);
// It also closes the identity's directory.
void live_process_free(struct live_process *process);

// The two halves of a survey. The second can block for as long as the process likes.
bool process_list_threads(struct live_process *process, char name[THREAD_NAME_SIZE],
                          struct error *error);
bool process_read_mappings(struct live_process *process, struct error *error);
// The right to look was judged, and the worker chosen, for the credentials that it had at first.
bool process_keeps_credentials(const struct live_process *process);
// Whether it has those, and still runs the program that the last survey saw.
bool process_is_same_program(const struct live_process *process);
// How far a time namespace puts its monotonic clock ahead of ours.
int64_t process_clock_lead(const struct live_process *process);

// NULL if the last survey did not see that thread.
struct thread_files *process_thread(struct live_process *process, pid_t tid);
struct thread_files thread_files_of(pid_t tid);

enum { THREAD_FILE_MAX = 4096 };

// Reads a file from its start, as a string, and allocates nothing. On failure errno says why.
bool thread_file_read(struct live_process *process, struct thread_files *files,
                      enum thread_file which, char text[THREAD_FILE_MAX]);
// Closes those that are not being kept.
void thread_files_release(struct thread_files *files);

void process_read_memory(struct live_process *process, struct memory_read *reads, size_t count);
