#include "explain/merge.h"

#include "base/buffer.h"
#include "base/intern.h"

struct member {
    struct thread thread;
    struct progress progress;
};

struct pile {
    struct stack stack;
    VEC(struct member) members;
    bool is_running;
    size_t rank;
};

struct merger {
    struct process *merged;
    struct intern_table modules, locations, stacks, notes;
    VEC(struct pile) piles;
    struct buffer key;
};

static uint32_t take_key(struct intern_table *table, struct buffer *key) {
    uint32_t number = intern(table, key->items, key->count);
    key->count = 0;
    return number;
}

static uint32_t merge_module(struct merger *merger, const struct module_info *module) {
    buffer_format(&merger->key, "%s %s", module->build_id ?: "", module->path);
    uint32_t number = take_key(&merger->modules, &merger->key);
    if (number == merger->merged->modules.count)
        vec_push(&merger->merged->modules, *module);
    return number + 1;
}

// Processes load the same module at different addresses, so its offsets are compared.
static uint32_t merge_location(struct merger *merger, const struct process *process,
                               struct location location) {
    if (location.module)
        location.module = merge_module(merger, &process->modules.items[location.module - 1]);
    uint64_t key[] = {location.module, location.module ? location.offset : location.address,
                      location.method == METHOD_FRAME_POINTER};
    buffer_add(&merger->key, key, sizeof key);
    if (!location.module && location.frames.count)
        buffer_text(&merger->key, location.frames.items->function ?: "");
    uint32_t number = take_key(&merger->locations, &merger->key);
    if (number == merger->merged->locations.count)
        vec_push(&merger->merged->locations, location);
    return number;
}

static void merge_stack(struct merger *merger, const struct process *process,
                        const struct stack *stack, const uint32_t *location_of) {
    for (size_t i = 0; i < stack->depth; i++)
        buffer_add(&merger->key, &location_of[stack->locations[i]], sizeof *location_of);
    buffer_char(&merger->key, (char)stack->end);
    uint32_t number = take_key(&merger->stacks, &merger->key);
    if (number == merger->piles.count)
        vec_push(&merger->piles,
                 {{arena_copy(&merger->merged->arena, merger->stacks.values.items[number].data,
                              stack->depth * sizeof *location_of),
                   stack->depth, stack->end},
                  .rank = number});
    struct pile *pile = &merger->piles.items[number];
    for (size_t i = stack->first_thread; i < stack->first_thread + stack->thread_count; i++) {
        struct member member = {process->threads.items[i]};
        if (process->progress.count)
            member.progress = process->progress.items[i];
        member.thread.wait += member.thread.wait ? (uint32_t)merger->merged->waits.count : 0;
        pile->is_running |= member.thread.state == STATE_RUNNING;
        vec_push(&pile->members, member);
    }
}

static void merge_process(struct merger *merger, const struct process *process) {
    struct process *merged = merger->merged;
    uint32_t *location_of = NEW_ARRAY(uint32_t, process->locations.count);
    for (size_t i = 0; i < process->locations.count; i++)
        location_of[i] = merge_location(merger, process, process->locations.items[i]);
    vec_each (stack, &process->stacks)
        merge_stack(merger, process, stack, location_of);
    free(location_of);
    vec_each (wait, &process->waits)
        vec_push(&merged->waits, *wait);
    vec_each (deadlock, &process->deadlocks)
        vec_push(&merged->deadlocks, *deadlock);
    vec_each (note, &process->notes)
        if (intern(&merger->notes, *note, strlen(*note)) == merged->notes.count)
            vec_push(&merged->notes, *note);
    merged->pause = MAX(merged->pause, process->pause);
    merged->watched_for = MAX(merged->watched_for, process->watched_for);
    merged->merged_count++;
}

static int most_telling_first(const void *left, const void *right) {
    const struct pile *a = left, *b = right;
    return COMPARE(b->is_running, a->is_running)
               ?: COMPARE(b->members.count, a->members.count) ?: COMPARE(a->rank, b->rank);
}

static void finish(struct merger *merger) {
    struct process *merged = merger->merged;
    vec_sort(&merger->piles, most_telling_first);
    vec_each (pile, &merger->piles) {
        pile->stack.first_thread = merged->threads.count;
        pile->stack.thread_count = pile->members.count;
        vec_push(&merged->stacks, pile->stack);
        vec_each (member, &pile->members) {
            vec_push(&merged->threads, member->thread);
            if (merged->looks)
                vec_push(&merged->progress, member->progress);
        }
        vec_free(&pile->members);
    }
    vec_free(&merger->piles);
    vec_free(&merger->key);
    intern_free(&merger->modules);
    intern_free(&merger->locations);
    intern_free(&merger->stacks);
    intern_free(&merger->notes);
}

void merge_by_name(const struct snapshot *snapshot, struct snapshot *merged) {
    struct intern_table names = {0};
    VEC(struct merger) mergers = {0};
    vec_each (at, &snapshot->processes) {
        struct process *process = *at;
        if (process->goroutines.count) {
            vec_push(&merged->processes, process);
            continue;
        }
        uint32_t number = intern(&names, process->name, strlen(process->name));
        if (number == mergers.count) {
            struct process *all = NEW(struct process);
            *all = (struct process){process->pid, process->name, process->arch,
                                    .looks = process->looks};
            vec_push(&mergers, {all});
            vec_push(&merged->processes, all);
        }
        merge_process(&mergers.items[number], process);
    }
    vec_each (merger, &mergers)
        finish(merger);
    vec_free(&mergers);
    intern_free(&names);
}

void merged_free(struct snapshot *merged) {
    vec_each (process, &merged->processes)
        if ((*process)->merged_count)
            process_free(*process);
    vec_free(&merged->processes);
}
