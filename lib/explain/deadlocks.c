// The threads and the locks are read at different moments, so a healthy program can seem to have a
// cycle. It is real if the locks have those owners at a moment when all of its threads are in
// those waits: none of them can then let go.
#include "explain/deadlocks.h"

#include <poll.h>

enum { FREEZES_MAX = 5 };

struct suspect {
    const struct wait_graph *graph;
    VEC(uint32_t) threads; // indexes
    size_t still_waiting;
    bool has_same_owners;
};

static uint32_t wait_index(const struct wait_graph *graph, size_t thread) {
    return graph->process->threads.items[thread].wait - 1;
}

// NULL unless it waits without a timeout for such a holder.
static struct wait *endless_wait(const struct wait_graph *graph, size_t thread,
                                 enum wait_holder holder) {
    uint32_t number = graph->process->threads.items[thread].wait;
    struct wait *wait = number ? &graph->process->waits.items[number - 1] : NULL;
    return wait && !wait->is_timed && wait->holder == holder ? wait : NULL;
}

// The index + 1 of the thread that it waits for, or 0.
static size_t successor(const struct wait_graph *graph, size_t thread) {
    return endless_wait(graph, thread, HOLDER_THREAD)
               ? map_get(&graph->thread_of, (uint64_t)graph->seen[wait_index(graph, thread)].owner)
               : 0;
}

static void read_owners_again(void *context) {
    struct suspect *suspect = context;
    const struct wait_graph *graph = suspect->graph;
    size_t count = suspect->threads.count;
    struct waiting_call *calls = NEW_ARRAY(struct waiting_call, count);
    struct wait *waits = NEW_ARRAY(struct wait, count);
    for (size_t i = 0; i < count; i++) {
        calls[i] = graph->calls[wait_index(graph, suspect->threads.items[i])];
        calls[i].tid = 0;
    }
    calls_identify(graph->target, calls, NULL, count, waits, NULL);
    suspect->has_same_owners = true;
    for (size_t i = 0; i < count; i++)
        suspect->has_same_owners &=
            waits[i].owner == graph->seen[wait_index(graph, suspect->threads.items[i])].owner;
    free(calls);
    free(waits);
}

static void check_copy(void *context, const struct thread_copy *copy) {
    struct suspect *suspect = context;
    const struct wait_graph *graph = suspect->graph;
    size_t found = map_get(&graph->thread_of, (uint64_t)(copy->thread.ns_tid ?: copy->thread.tid));
    struct thread_evidence now = evidence_of(graph->target->arch, copy);
    suspect->still_waiting +=
        found && copy->thread.stopped && now.has_arguments &&
        copy->thread.syscall == graph->process->threads.items[found - 1].syscall &&
        memcmp(now.arguments, graph->evidence[found - 1]->arguments, sizeof now.arguments) == 0;
}

// A stop makes a thread run, so only another stop can tell that it has not moved.
static bool holds_when_frozen(struct suspect *suspect) {
    const struct wait_graph *graph = suspect->graph;
    VEC(struct look) looks = {0};
    vec_each (index, &suspect->threads) {
        struct thread *thread = &graph->process->threads.items[*index];
        vec_push(&looks, {.tid = thread->tid, .stack_size = 256});
        thread->stopped = true;
    }
    struct look_plan plan = {STOP_FREEZE, ENGINE_NATIVE, check_copy, read_owners_again, suspect};
    // A thread that was let go a moment ago may not be back in its call yet.
    for (int tries = 0;
         tries < FREEZES_MAX && suspect->has_same_owners && suspect->still_waiting != looks.count;
         tries++) {
        ppoll(NULL, 0, &(struct timespec){0, MILLISECOND * tries * tries}, NULL);
        suspect->still_waiting = 0;
        int64_t pause = graph->target->look(graph->target, looks.items, looks.count, &plan);
        graph->process->pause = MAX(graph->process->pause, pause);
    }
    vec_free(&looks);
    return suspect->has_same_owners && suspect->still_waiting == suspect->threads.count;
}

static bool is_confirmed(struct suspect *suspect) {
    const struct wait_graph *graph = suspect->graph;
    VEC(struct thread_stamp) stamps = {0};
    bool was_stopped = false;
    vec_each (index, &suspect->threads) {
        const struct thread *thread = &graph->process->threads.items[*index];
        vec_push(&stamps, {.tid = thread->tid, .stamp = graph->evidence[*index]->stamp});
        was_stopped |= thread->stopped;
    }
    suspect->still_waiting = 0;
    read_owners_again(suspect);
    bool holds = suspect->has_same_owners &&
                 (was_stopped ? holds_when_frozen(suspect)
                              : !graph->target->restamp(graph->target, stamps.items, stamps.count));
    vec_free(&stamps);
    return holds;
}

static void add_deadlock(const struct suspect *suspect) {
    struct process *process = suspect->graph->process;
    pid_t *tids = ARENA_NEW(&process->arena, pid_t, suspect->threads.count);
    for (size_t i = 0; i < suspect->threads.count; i++)
        tids[i] = process->threads.items[suspect->threads.items[i]].tid;
    vec_push(&process->deadlocks, {tids, suspect->threads.count});
}

static void forget_owner(struct wait *wait) {
    wait->owner = 0;
    wait->holder = HOLDER_UNKNOWN;
}

static void find_cycles(struct suspect *suspect) {
    const struct wait_graph *graph = suspect->graph;
    size_t count = graph->process->threads.count;
    uint32_t *reached_from = NEW_ARRAY(uint32_t, count);
    for (uint32_t start = 1; start <= count; start++) {
        size_t at = start;
        for (; at && !reached_from[at - 1]; at = successor(graph, at - 1))
            reached_from[at - 1] = start;
        if (!at || reached_from[at - 1] != start)
            continue;
        suspect->threads.count = 0;
        for (size_t member = at; !suspect->threads.count || member != at;
             member = successor(graph, member - 1))
            vec_push(&suspect->threads, (uint32_t)member - 1);
        if (is_confirmed(suspect))
            add_deadlock(suspect);
        else
            vec_each (member, &suspect->threads)
                forget_owner(&graph->process->waits.items[wait_index(graph, *member)]);
    }
    free(reached_from);
}

// The threads that there are now, by the ids that the process sees. False if some id is unknown.
static bool list_living(const struct wait_graph *graph, struct map *living) {
    struct survey survey = {0};
    struct map known = {0};
    bool is_nested = false, ok = graph->target->survey(graph->target, &survey, NULL);
    vec_each (thread, &graph->process->threads) {
        map_put_pointer(&known, (uint64_t)thread->tid, thread);
        is_nested |= thread->ns_tid != 0;
    }
    vec_each (tid, &survey.tids) {
        const struct thread *thread = map_get_pointer(&known, (uint64_t)*tid);
        ok &= thread || !is_nested;
        if (!thread || thread->state != STATE_ZOMBIE)
            map_put(living, (uint64_t)(thread && is_nested ? thread->ns_tid : *tid), true);
    }
    map_free(&known);
    survey_free(&survey);
    return ok;
}

// The owner must be missing from a list that is newer than the first read of the lock, and the lock
// must still name it after that.
static void find_abandoned_locks(struct suspect *suspect) {
    const struct wait_graph *graph = suspect->graph;
    struct map living = {0}, judged = {0};
    bool has_list = false;
    for (uint32_t i = 0; i < graph->process->threads.count; i++) {
        uint32_t number = graph->process->threads.items[i].wait;
        struct wait *wait = number ? &graph->process->waits.items[number - 1] : NULL;
        if (!wait || wait->holder != HOLDER_EXITED || map_get(&judged, number))
            continue;
        has_list = judged.count ? has_list : list_living(graph, &living);
        map_put(&judged, number, true);
        suspect->threads.count = 0;
        vec_push(&suspect->threads, i);
        bool lives = map_get(&living, (uint64_t)graph->seen[number - 1].owner);
        if (lives && wait->owner) // it is new, or was not asked for
            wait->holder = HOLDER_THREAD;
        else if (!has_list || lives || !is_confirmed(suspect))
            forget_owner(wait);
        else if (!wait->is_timed)
            add_deadlock(suspect);
    }
    map_free(&living);
    map_free(&judged);
}

void find_deadlocks(const struct wait_graph *graph) {
    struct suspect suspect = {graph};
    find_cycles(&suspect);
    find_abandoned_locks(&suspect);
    vec_free(&suspect.threads);
}
