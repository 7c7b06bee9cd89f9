// What is wrong with a watched process, and what makes two problems the same.
#pragma once

#include "daemon/watch/watched.h"
#include "model/snapshot.h"

struct problem {
    enum trigger trigger;
    pid_t tid; // the thread that has been stuck the longest; 0 for TRIGGER_CPU
    char description[160];
};

bool has_suspects(const struct watched *watched);
// Learns what its threads wait for from a snapshot that was asked for at `time`. `process` is NULL
// if that failed.
void learn_waits(struct watched *watched, const struct process *process, int64_t time);

// Gives a problem that has not been given before. Threads that queue up behind it are part of it.
bool next_problem(struct watched *watched, struct problem *problem);

// It stays the same across processes and restarts, as long as the program's code does.
uint64_t problem_fingerprint(const struct problem *problem, const char *service,
                             const struct process *process);
