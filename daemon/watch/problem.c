#include "daemon/watch/problem.h"

#include <stdio.h>

#include "base/intern.h"

// Of a busy thread's stack, only the outer part stays the same from one moment to the next.
enum { BUSY_FRAMES = 5 };

bool has_suspects(const struct watched *watched) {
    vec_each (thread, &watched->threads)
        if (thread->still.verdict == VERDICT_SUSPECT)
            return true;
    return false;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    return hash_bytes((uint64_t[]){hash, word}, 2 * sizeof(uint64_t));
}

static uint64_t mix_text(uint64_t hash, const char *text) {
    return mix(hash, hash_bytes(text, strlen(text)));
}

// 0 unless it is for a lock.
static uint64_t lock_of(const struct process *process, const struct thread *thread) {
    const struct wait *wait = thread->wait ? &process->waits.items[thread->wait - 1] : NULL;
    if (!wait ||
        (wait->kind != WAIT_MUTEX && wait->kind != WAIT_RWLOCK && wait->kind != WAIT_FILE_LOCK))
        return 0;
    return mix_text(wait->address, wait->texts[WAIT_PATH] ?: "") | 1;
}

static void learn_deadlock(const struct deadlock *deadlock, const struct map *still) {
    pid_t lowest = INT_MAX;
    for (size_t i = 0; i < deadlock->count; i++)
        lowest = MIN(lowest, deadlock->tids[i]);
    for (size_t i = 0; i < deadlock->count; i++) {
        struct watched_thread *thread = map_get_pointer(still, (uint64_t)deadlock->tids[i]);
        if (thread)
            thread->deadlock = (struct deadlock_part){lowest, 0, thread->deadlock.is_reported};
    }
}

void learn_waits(struct watched *watched, const struct process *process, int64_t time) {
    struct map still = {0}; // those that have not moved since, by id
    vec_each (thread, &watched->threads)
        if (thread->still_since <= time)
            map_put_pointer(&still, (uint64_t)thread->tid, thread);
    for (size_t i = 0; process && i < process->threads.count; i++) {
        const struct thread *seen = &process->threads.items[i];
        struct watched_thread *thread = map_get_pointer(&still, (uint64_t)seen->tid);
        uint64_t lock = lock_of(process, seen);
        // It is learned again below, if it lasts.
        if (thread && thread->deadlock.doubted_since && !is_held(seen->state))
            thread->deadlock.cycle = 0;
        if (thread && lock) {
            thread->still.verdict = VERDICT_LOCK;
            thread->still.cause = lock;
        } else if (thread && thread->still.verdict == VERDICT_SUSPECT) {
            watched_remember_harmless(thread);
        }
    }
    for (size_t i = 0; process && i < process->deadlocks.count; i++)
        learn_deadlock(&process->deadlocks.items[i], &still);
    vec_each (thread, &watched->threads) {
        if (thread->still.verdict == VERDICT_SUSPECT)
            thread->still.verdict = VERDICT_HARMLESS;
        if (!thread->deadlock.cycle)
            thread->deadlock = (struct deadlock_part){0};
    }
    map_free(&still);
}

static bool is_reported(const struct watched_thread *thread) {
    return thread->still.is_reported || thread->deadlock.is_reported;
}

// The most serious first, and then the oldest.
static struct watched_thread *worst_unreported(struct watched *watched) {
    struct map reported = {0};
    vec_each (thread, &watched->threads)
        if (is_reported(thread))
            map_put(&reported, thread->still.cause, true);
    struct watched_thread *worst = NULL;
    vec_each (thread, &watched->threads) {
        enum trigger trigger = watched_stuck(watched, thread);
        if (trigger == TRIGGER_COUNT || is_reported(thread))
            continue;
        thread->still.is_reported =
            trigger != TRIGGER_DEADLOCK && map_get(&reported, thread->still.cause);
        if (!thread->still.is_reported &&
            (!worst || (COMPARE(trigger, watched_stuck(watched, worst))
                            ?: COMPARE(thread->still_since, worst->still_since)) < 0))
            worst = thread;
    }
    map_free(&reported);
    return worst;
}

static void report_stuck(struct watched *watched, struct watched_thread *worst,
                         struct problem *problem) {
    size_t in_deadlock = 0;
    vec_each (thread, &watched->threads)
        if (worst->deadlock.cycle && thread->deadlock.cycle == worst->deadlock.cycle) {
            thread->still.is_reported = thread->deadlock.is_reported = true;
            in_deadlock++;
        }
    worst->still.is_reported = true;
    *problem = (struct problem){watched_stuck(watched, worst), worst->tid};
    if (in_deadlock)
        snprintf(problem->description, sizeof problem->description,
                 "thread %d is in a deadlock of %zu thread%s", worst->tid, in_deadlock,
                 in_deadlock == 1 ? "" : "s");
    else
        snprintf(problem->description, sizeof problem->description, "thread %d has %s for %d s",
                 worst->tid,
                 problem->trigger == TRIGGER_LOCK ? "waited for one lock" : "been in state D",
                 (int)((watched->polled_at - worst->still_since) / SECOND));
}

bool next_problem(struct watched *watched, struct problem *problem) {
    struct watched_thread *worst = worst_unreported(watched);
    if (worst) {
        report_stuck(watched, worst, problem);
        return true;
    }
    int64_t busy_for = watched->polled_at - watched->busy_since;
    if (!watched->busy_since || watched->is_busy_reported || busy_for < watched->service->cpu_for)
        return false;
    watched->is_busy_reported = true;
    *problem = (struct problem){TRIGGER_CPU};
    snprintf(problem->description, sizeof problem->description,
             "it has used %g%% of a processor or more for %d s", watched->service->cpu_percent,
             (int)(busy_for / SECOND));
    return true;
}

// Of the frames from `first` outwards. Generated code has no lasting place.
static uint64_t hash_frames(const struct process *process, const struct stack *stack,
                            size_t first) {
    uint64_t hash = 0;
    for (size_t i = first; i < stack->depth; i++) {
        const struct location *at = &process->locations.items[stack->locations[i]];
        if (at->module)
            hash = mix_text(mix(hash, at->offset),
                            path_base(process->modules.items[at->module - 1].path));
    }
    return hash;
}

// The threads whose stacks make up the problem.
static struct map culprits_of(const struct problem *problem, const struct process *process) {
    struct map culprits = {0};
    map_put(&culprits, (uint64_t)problem->tid, true);
    vec_each (deadlock, &process->deadlocks) {
        bool is_ours = false;
        for (size_t i = 0; i < deadlock->count; i++)
            is_ours |= deadlock->tids[i] == problem->tid;
        for (size_t i = 0; is_ours && i < deadlock->count; i++)
            map_put(&culprits, (uint64_t)deadlock->tids[i], true);
    }
    return culprits;
}

uint64_t problem_fingerprint(const struct problem *problem, const char *service,
                             const struct process *process) {
    struct map culprits = culprits_of(problem, process);
    uint64_t stacks = 0; // whatever their order
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->thread_count; i++) {
            const struct thread *thread = &process->threads.items[stack->first_thread + i];
            if (problem->trigger == TRIGGER_CPU && thread->state == STATE_RUNNING)
                stacks = MAX(stacks, hash_frames(process, stack,
                                                 MAX(stack->depth, BUSY_FRAMES + 1) - BUSY_FRAMES));
            else if (map_get(&culprits, (uint64_t)thread->tid))
                stacks += hash_frames(process, stack, 0);
        }
    map_free(&culprits);
    return mix_text(mix(stacks, problem->trigger), service);
}
