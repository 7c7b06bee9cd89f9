#include "report/profile/ranking.h"

struct ranker {
    const struct profile *profile;
    struct ranking ranking;
    struct map rows;         // name and module to index + 1
    VEC(size_t) last_stacks; // of each row, + 1: recursion counts once
};

static size_t row_of(struct ranker *ranker, uint32_t key, const char *name, uint32_t module) {
    size_t row = map_get(&ranker->rows, (uint64_t)module << 32 | key);
    if (!row) {
        vec_push(&ranker->ranking, {name, profile_module_name(ranker->profile, module)});
        vec_push(&ranker->last_stacks, 0);
        map_put(&ranker->rows, (uint64_t)module << 32 | key, row = ranker->ranking.count);
    }
    return row - 1;
}

static void credit(struct ranker *ranker, size_t row, size_t stack, uint64_t count, bool is_self) {
    ranker->ranking.items[row].self += is_self ? count : 0;
    ranker->ranking.items[row].total += ranker->last_stacks.items[row] != stack + 1 ? count : 0;
    ranker->last_stacks.items[row] = stack + 1;
}

static void rank_stack(struct ranker *ranker, size_t index, uint64_t count) {
    const struct profile *profile = ranker->profile;
    const struct profile_stack *stack = &profile->stacks.items[index];
    ranker->ranking.total += count;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct profile_location *at = &profile->locations.items[stack->locations[i]];
        for (size_t frame = 0; frame < at->name_count; frame++) {
            uint32_t name = at->names[frame];
            credit(ranker, row_of(ranker, name, profile_string(profile, name), at->location.module),
                   index, count, !i && !frame);
        }
    }
    if (stack->end != END_COMPLETE)
        credit(ranker, row_of(ranker, UINT32_MAX - stack->end, early_end_name(stack->end), 0),
               index, count, !stack->depth);
}

static int by_self(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return COMPARE(b->self, a->self) ?: COMPARE(b->total, a->total) ?: strcmp(a->name, b->name);
}

static int by_total(const void *left, const void *right) {
    const struct ranked *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: by_self(left, right);
}

struct ranking rank_functions(const struct profile *profile, enum rank_order order,
                              bool only_running) {
    uint64_t *counts = NEW_ARRAY(uint64_t, profile->stacks.count);
    vec_each (sample, &profile->samples)
        if (!only_running || profile_is_running(profile, sample))
            counts[sample->stack] += sample->count;
    struct ranker ranker = {profile};
    for (size_t i = 0; i < profile->stacks.count; i++)
        if (counts[i])
            rank_stack(&ranker, i, counts[i]);
    vec_sort(&ranker.ranking, order == RANK_BY_SELF ? by_self : by_total);
    free(counts);
    map_free(&ranker.rows);
    vec_free(&ranker.last_stacks);
    return ranker.ranking;
}
