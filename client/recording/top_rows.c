#include "client/recording/top_rows.h"

enum { CHAIN_SIZE_MAX = 400 };

// The index after the last row that is shown.
static size_t scroll(struct top_table *table, size_t count) {
    table->first = MIN(table->first, count - MIN(count, table->room));
    return MIN(count, table->first + table->room);
}

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void add_functions(const struct profile *profile, struct top_table *table,
                          struct text_list *rows) {
    struct ranking ranking = rank_functions(profile, table->order, table->only_running);
    text_list_add(rows,
                  alloc_format("%s", table->order == RANK_BY_SELF ? "  SELF*  TOTAL   FUNCTION"
                                                                  : "  SELF   TOTAL*  FUNCTION"));
    for (size_t end = scroll(table, ranking.count), i = table->first; i < end; i++) {
        const struct ranked *row = &ranking.items[i];
        text_list_add(rows,
                      alloc_format("%5.1f%%  %5.1f%%   %s%s%s%s", percent(row->self, ranking.total),
                                   percent(row->total, ranking.total), row->name,
                                   *row->module ? " (" : "", row->module, *row->module ? ")" : ""));
    }
    vec_free(&ranking);
}

struct thread_row {
    pid_t tid;
    uint32_t name, stack; // the stack stands for the commonest innermost function
    uint64_t total, running, in_stack;
};

static int busiest_first(const void *left, const void *right) {
    const struct thread_row *a = left, *b = right;
    return COMPARE(b->running, a->running) ?: COMPARE(a->tid, b->tid);
}

// As "inner < outer < ...". The C library's inner workings say less than who called them.
static void describe_stack(const struct profile *profile, const struct profile_stack *stack,
                           struct buffer *out) {
    size_t start = out->count;
    for (size_t i = 0; i < stack->depth && out->count < CHAIN_SIZE_MAX; i++) {
        const struct profile_location *at = &profile->locations.items[stack->locations[i]];
        for (size_t frame = 0; frame < at->name_count; frame++) {
            const char *name = profile_string(profile, at->names[frame]);
            bool is_last = i + 1 == stack->depth && frame + 1 == at->name_count;
            if (out->count > start || *name != '_' || is_last)
                buffer_format(out, "%s%s", out->count > start ? " < " : "", name);
        }
    }
    if (!stack->depth)
        buffer_text(out, early_end_name(stack->end) ?: "");
}

static uint32_t innermost_name(const struct profile *profile, uint32_t stack) {
    const struct profile_stack *frames = &profile->stacks.items[stack];
    return frames->depth ? *profile->locations.items[*frames->locations].names : 0;
}

static void add_threads(const struct profile *profile, struct top_table *table,
                        struct text_list *rows) {
    VEC(struct thread_row) threads = {0};
    struct map by_tid = {0}, by_function = {0};
    vec_each (sample, &profile->samples) {
        bool is_running = profile_is_running(profile, sample);
        uint64_t tid = (uint32_t)sample->labels.tid;
        if (!map_get(&by_tid, tid)) {
            vec_push(&threads, {sample->labels.tid});
            map_put(&by_tid, tid, threads.count);
        }
        struct thread_row *row = &threads.items[map_get(&by_tid, tid) - 1];
        row->name = sample->labels.thread;
        row->total += sample->count;
        row->running += is_running ? sample->count : 0;
        if (table->only_running && !is_running)
            continue;
        uint64_t key = tid << 32 | innermost_name(profile, sample->stack);
        uint64_t count = map_get(&by_function, key) + sample->count;
        map_put(&by_function, key, count);
        if (count > row->in_stack) {
            row->in_stack = count;
            row->stack = sample->stack;
        }
    }
    vec_sort(&threads, busiest_first);
    while (threads.count && !vec_last(&threads)->in_stack)
        threads.count--;
    text_list_add(rows, alloc_format("    TID  THREAD           RUNNING  MOSTLY  IN"));
    for (size_t end = scroll(table, threads.count), i = table->first; i < end; i++) {
        const struct thread_row *row = &threads.items[i];
        struct buffer line = {0};
        uint64_t whole =
            profile->sampling.on_cpu
                ? (uint64_t)((profile->end - profile->start) / profile->sampling.period)
                : row->total;
        buffer_format(&line, "%7d  %-15s  %6.1f%%  %5.1f%%  ", row->tid,
                      profile_string(profile, row->name), percent(row->running, whole),
                      percent(row->in_stack, row->total));
        describe_stack(profile, &profile->stacks.items[row->stack], &line);
        text_list_add(rows, buffer_string(&line));
    }
    vec_free(&threads);
    map_free(&by_tid);
    map_free(&by_function);
}

struct text_list top_rows(const struct profile *profile, struct top_table *table) {
    struct text_list rows = {0};
    (table->shows_threads ? add_threads : add_functions)(profile, table, &rows);
    return rows;
}
