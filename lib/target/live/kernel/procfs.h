// The text formats of /proc.
#pragma once

#include "target/target.h"

// The fields of `stat` that matter here.
struct proc_stat {
    char name[THREAD_NAME_SIZE];
    enum thread_state state;
    bool is_kernel_thread;
    uint64_t user_ticks, system_ticks;
    size_t thread_count; // of its process
    int processor;       // where it last ran
};

enum thread_state parse_state(char letter);
bool parse_stat(const char *text, struct proc_stat *stat);

// Where a parked thread is, from `syscall`.
struct proc_syscall {
    int32_t number; // NO_SYSCALL if it is parked outside one, as in a page fault
    uint64_t arguments[6], sp, pc;
};

// False if the thread is running.
bool parse_syscall(const char *text, struct proc_syscall *syscall);

struct proc_schedstat {
    uint64_t run_ns, wait_ns; // on a processor, and queueing for one
    uint64_t times_scheduled;
};

struct proc_schedstat parse_schedstat(const char *text);
// From `schedstat`, a number that changes whenever the thread runs; 0 if the kernel keeps none.
uint64_t parse_stamp(const char *text);
// Run time makes the stamp differ between two threads that have had the same id.
uint64_t stamp_of(uint64_t run_ns, uint64_t times_scheduled);

// The text after "KEY:\t" in `status`; "" if there is no such line.
const char *status_field(const char *status, const char *key);
uint64_t status_number(const char *status, const char *key);
uint64_t status_mask(const char *status, const char *key);
// The real, effective and saved one.
void status_ids(const char *status, const char *key, unsigned ids[3]);

static inline bool ids_are(const unsigned ids[3], unsigned id) {
    return ids[0] == id && ids[1] == id && ids[2] == id;
}

// The id in the innermost PID namespace, or 0 if that is the reader's.
pid_t status_inner_id(const char *status);

// Reads `maps`, skipping lines that make no sense.
void parse_maps(const char *text, struct mappings *mappings);

// Calls `visit` with each entry of the directory whose name is a number.
bool each_numbered_entry(int directory, void (*visit)(void *context, pid_t number), void *context);
// The same for /proc.
void each_process(void (*visit)(void *context, pid_t pid), void *context);
