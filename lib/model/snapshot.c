#include "model/snapshot.h"

#include "base/map.h"

void process_free(struct process *process) {
    if (!process)
        return;
    vec_free(&process->modules);
    vec_free(&process->locations);
    vec_free(&process->stacks);
    vec_free(&process->threads);
    vec_free(&process->goroutines);
    vec_free(&process->goroutine_traits);
    vec_free(&process->notes);
    vec_free(&process->waits);
    vec_free(&process->deadlocks);
    vec_free(&process->progress);
    arena_free(&process->arena);
    free(process);
}

void snapshot_free(struct snapshot *snapshot) {
    vec_each (process, &snapshot->processes)
        process_free(*process);
    vec_free(&snapshot->processes);
    vec_free(&snapshot->failures);
}

static int by_rank(const void *left, const void *right, void *ranks) {
    pid_t a = (*(struct process *const *)left)->pid, b = (*(struct process *const *)right)->pid;
    return COMPARE(map_get(ranks, (uint64_t)a) - 1, map_get(ranks, (uint64_t)b) - 1)
               ?: COMPARE(a, b);
}

void snapshot_sort(struct snapshot *snapshot, const pid_t *pids, size_t count) {
    if (snapshot->processes.count < 2)
        return;
    struct map ranks = {0};
    for (size_t i = count; i--;)
        map_put(&ranks, (uint64_t)pids[i], i + 1);
    qsort_r(snapshot->processes.items, snapshot->processes.count, sizeof(struct process *), by_rank,
            &ranks);
    map_free(&ranks);
}
