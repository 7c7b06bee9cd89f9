// Reads threads that are off their processors, by the registers that the BPF iterator recorded.
#pragma once

#include "target/live/threads/by_proc.h"

// Reads `process->records` afresh. With `may_load`, it first loads the program if need be.
// Without the iterator they stay empty.
bool record_threads(struct live_process *process, bool may_load);

// The stamp of a thread that was parked when it was recorded; otherwise 0.
uint64_t recorded_stamp(const struct task_record *record);

// False unless the thread was parked when it was recorded, and stayed so during the copy.
bool read_recorded(struct live_process *process, struct subject *subject,
                   struct stack_store *store);

// Reads those of the running `subjects` that are only waiting for a processor.
void read_preempted(struct live_process *process, struct subject *subjects, size_t count,
                    struct stack_store *store);
