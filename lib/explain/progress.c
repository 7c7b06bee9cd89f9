#include "explain/progress.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/clock.h"

enum { BUSY_PERCENT = 20 };
// What one stop may cost a thread that does nothing of its own.
#define STOP_COST (200 * MICROSECOND)

struct thread_history {
    struct thread first;
    int64_t first_time;
    uint64_t stack_hash;
    unsigned looks, stops;
    bool has_changed;
    VEC(uint32_t) spots; // one for each look that found it running
};

static uint64_t hash_of(const struct process *process, const struct stack *stack) {
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->depth; i++)
        hash =
            (hash ^ process->locations.items[stack->locations[i]].offset) * 0x9e3779b97f4a7c15u + 1;
    return hash;
}

// The innermost function that has a name.
static uint32_t spot_of(struct history *history, const struct process *process,
                        const struct stack *stack) {
    struct buffer text = {0};
    for (size_t i = 0; i < stack->depth && !text.count; i++) {
        const struct location *location = &process->locations.items[stack->locations[i]];
        const struct source_frames *frames = &location->frames;
        if (frames->count && frames->items[frames->count - 1].function)
            buffer_format(&text, "%s%s", i ? "code called by " : "",
                          frames->items[frames->count - 1].function);
    }
    uint32_t spot = intern(&history->spots, buffer_string(&text), text.count);
    vec_free(&text);
    return spot;
}

static void add_stack(struct history *history, const struct process *process,
                      const struct stack *stack) {
    uint64_t hash = hash_of(process, stack);
    for (size_t i = 0; i < stack->thread_count; i++) {
        const struct thread *thread = &process->threads.items[stack->first_thread + i];
        size_t found = map_get(&history->thread_index, (uint64_t)thread->tid);
        if (!found) {
            vec_push(&history->threads, {*thread, process->time, hash});
            map_put(&history->thread_index, (uint64_t)thread->tid, found = history->threads.count);
        }
        struct thread_history *known = &history->threads.items[found - 1];
        known->looks++;
        known->stops += thread->stopped;
        known->has_changed |= hash != known->stack_hash || thread->state == STATE_RUNNING;
        if (thread->state == STATE_RUNNING)
            vec_push(&known->spots, spot_of(history, process, stack));
    }
}

void history_add(struct history *history, const struct snapshot *snapshot) {
    history->looks++;
    vec_each (process, &snapshot->processes)
        vec_each (stack, &(*process)->stacks)
            add_stack(history, *process, stack);
}

static int by_number(const void *a, const void *b) {
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void find_spot(const struct history *history, struct thread_history *known,
                      struct progress *progress, struct arena *arena) {
    vec_sort(&known->spots, by_number);
    const char *best = "";
    unsigned run = 0;
    vec_each (spot, &known->spots) {
        run = spot != known->spots.items && *spot == spot[-1] ? run + 1 : 1;
        if (run > progress->spot_looks) {
            progress->spot_looks = run;
            best = (const char *)history->spots.values.items[*spot].data;
        }
    }
    progress->spot = *best ? arena_text(arena, best) : NULL;
}

static struct progress judge(struct history *history, struct process *process,
                             const struct thread *thread) {
    struct thread_history *known =
        &history->threads.items[map_get(&history->thread_index, (uint64_t)thread->tid) - 1];
    int64_t span = process->time - known->first_time;
    int64_t used = (int64_t)(thread->cpu_time - known->first.cpu_time);
    uint64_t runs = thread->times_scheduled - known->first.times_scheduled;
    struct progress progress = {
        PROGRESS_MOVING, span > 0 && used > 0 ? (unsigned)MIN(used / (span / 100 + 1), 100) : 0};
    // A stop makes a thread run twice, and confirming a deadlock can take a second stop.
    bool has_run = runs > 4 * (uint64_t)known->stops || used > known->stops * STOP_COST;
    if (known->looks == history->looks && !known->has_changed && !has_run)
        progress.kind = PROGRESS_STILL;
    else if (progress.cpu_percent >= BUSY_PERCENT ||
             (known->spots.count == history->looks && history->looks > 2))
        progress.kind = PROGRESS_BUSY;
    if (progress.kind == PROGRESS_BUSY)
        find_spot(history, known, &progress, &process->arena);
    process->watched_for = MAX(process->watched_for, span);
    return progress;
}

void history_finish(struct history *history, struct snapshot *last) {
    for (size_t i = 0; i < last->processes.count && history->looks > 1; i++) {
        struct process *process = last->processes.items[i];
        process->looks = history->looks;
        vec_each (thread, &process->threads)
            vec_push(&process->progress, judge(history, process, thread));
    }
    vec_each (known, &history->threads)
        vec_free(&known->spots);
    vec_free(&history->threads);
    map_free(&history->thread_index);
    intern_free(&history->spots);
}
