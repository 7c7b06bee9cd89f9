// The BPF task iterator: the state and all the registers of every thread of a process, in one read.
// It needs CAP_BPF, CAP_PERFMON and Linux 6.1.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/map.h"
#include "target/live/kernel/task_record.h"

// The program's descriptor, which serves any number of processes; -1 if it cannot be had.
// Loading is slow, unless it is refused.
int task_program_load(void);

// A zeroed one is empty.
struct task_records {
    struct buffer bytes;
    struct map by_tid;
    int64_t read_at;
};

// Replaces `records`, and leaves them empty on failure.
bool task_records_read(int program, pid_t pid, struct task_records *records);
void task_records_free(struct task_records *records);

// One request asks for stamps, threads and registers in quick succession, and one read serves all.
static inline bool task_records_are_recent(const struct task_records *records) {
    return records->by_tid.count && clock_now() - records->read_at < 5 * MILLISECOND;
}

// NULL if the thread is not among them.
static inline const struct task_record *task_records_find(const struct task_records *records,
                                                          pid_t tid) {
    return map_get_pointer(&records->by_tid, (uint64_t)tid);
}
