#include "snapshot/stacks/go_assemble.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

struct ranked {
    struct stack stack;
    uint32_t number; // before sorting
    bool is_running, has_user_goroutine;
};

struct joining {
    struct process *process;
    struct census *census;
    struct stack_maker maker;
    VEC(struct ranked) stacks;
    struct intern_table identities; // each stack's end and locations, numbered as the stacks are
    uint32_t *stack_of;             // by cohort
};

// An equal stack may be there already, as that of a goroutine's thread.
static uint32_t join_stack(struct joining *joining, struct stack stack) {
    struct buffer identity = {0};
    buffer_add(&identity, &stack.end, sizeof stack.end);
    buffer_add(&identity, stack.locations, stack.depth * sizeof *stack.locations);
    uint32_t number = intern(&joining->identities, identity.items, identity.count);
    vec_free(&identity);
    if (number == joining->stacks.count)
        vec_push(&joining->stacks, {stack, number});
    return number;
}

static void add_thread_stacks(struct joining *joining) {
    const struct process *process = joining->process;
    vec_each (stack, &process->stacks) {
        uint32_t number = join_stack(joining, *stack);
        for (size_t i = 0; i < stack->thread_count; i++)
            joining->stacks.items[number].is_running |=
                process->threads.items[stack->first_thread + i].state == STATE_RUNNING;
    }
}

static void add_traits(struct joining *joining, const struct cohort *cohort) {
    struct goroutine_traits traits = cohort->traits;
    struct arena *arena = &joining->process->arena;
    if (traits.creator) {
        struct trace creator = {{&(uint32_t){traits.creator - 1}, 1}};
        traits.creator = *joining->maker.make(joining->maker.context, &creator).locations + 1;
    }
    struct goroutine_label *labels = ARENA_NEW(arena, struct goroutine_label, traits.label_count);
    for (size_t i = 0; i < traits.label_count; i++)
        labels[i] = (struct goroutine_label){arena_text(arena, traits.labels[i].key),
                                             arena_text(arena, traits.labels[i].value)};
    traits.labels = labels;
    traits.wait_reason = arena_text(arena, traits.wait_reason);
    vec_push(&joining->process->goroutine_traits, traits);
}

// Cohorts from attempts that were given up have no goroutines, and are dropped.
static void add_goroutine_stacks(struct joining *joining) {
    const struct census *census = joining->census;
    uint32_t *renumbered = NEW_ARRAY(uint32_t, census->cohorts.count);
    uint32_t *by_trace = NEW_ARRAY(uint32_t, trace_table_count(&census->traces));
    vec_each (goroutine, &census->goroutines) {
        const struct cohort *cohort = &census->cohorts.items[goroutine->traits];
        if (!by_trace[cohort->trace]) {
            struct trace trace = trace_at(&census->traces, cohort->trace);
            by_trace[cohort->trace] =
                join_stack(joining, joining->maker.make(joining->maker.context, &trace)) + 1;
        }
        if (!renumbered[goroutine->traits]) {
            add_traits(joining, cohort);
            renumbered[goroutine->traits] = (uint32_t)joining->process->goroutine_traits.count;
        }
        goroutine->traits = renumbered[goroutine->traits] - 1;
        joining->stack_of[goroutine->traits] = by_trace[cohort->trace] - 1;
        struct ranked *ranked = &joining->stacks.items[by_trace[cohort->trace] - 1];
        ranked->stack.goroutine_count++;
        ranked->is_running |= cohort->traits.state == GOROUTINE_RUNNING;
        ranked->has_user_goroutine |= !cohort->traits.is_system;
    }
    free(renumbered);
    free(by_trace);
}

// A radix sort, since there may be millions. The result is in `*items` again.
static void sort_by_id(struct goroutine **items, struct goroutine **spare, size_t count) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++)
        all_bits |= (*items)[i].id;
    for (unsigned shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
        struct goroutine *from = *items, *to = *spare;
        size_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].id >> shift) % DIGITS + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[(from[i].id >> shift) % DIGITS]++] = from[i];
        *items = to;
        *spare = from;
    }
}

// Leaves each stack's goroutines together, in order of id.
static void distribute(struct joining *joining) {
    struct process *process = joining->process;
    size_t count = joining->census->goroutines.count, first = 0;
    vec_reserve(&process->goroutines, count);
    process->goroutines.count = count;
    struct goroutine **by_id = &joining->census->goroutines.items;
    sort_by_id(by_id, &process->goroutines.items, count);
    process->goroutines.capacity = count;
    vec_each (ranked, &joining->stacks) {
        ranked->stack.first_goroutine = first;
        first += ranked->stack.goroutine_count;
        ranked->stack.goroutine_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct stack *stack = &joining->stacks.items[joining->stack_of[(*by_id)[i].traits]].stack;
        process->goroutines.items[stack->first_goroutine + stack->goroutine_count++] = (*by_id)[i];
    }
    vec_free(&joining->census->goroutines);
}

static int most_telling_first(const void *left, const void *right, void *goroutines) {
    const struct ranked *a = left, *b = right;
    const struct goroutine *all = goroutines;
    int order = COMPARE(b->is_running, a->is_running)
                    ?: COMPARE(b->has_user_goroutine, a->has_user_goroutine)
                    ?: COMPARE(b->stack.goroutine_count, a->stack.goroutine_count);
    if (!order && a->stack.goroutine_count)
        order = COMPARE(all[a->stack.first_goroutine].id, all[b->stack.first_goroutine].id);
    return order ?: COMPARE(a->number, b->number);
}

void assemble_goroutines(struct process *process, struct census *census, struct stack_maker maker) {
    vec_each (note, &census->notes)
        vec_push(&process->notes, arena_text(&process->arena, *note));
    if (!census->goroutines.count)
        return;
    struct joining joining = {process, census, maker,
                              .stack_of = NEW_ARRAY(uint32_t, census->cohorts.count)};
    add_thread_stacks(&joining);
    add_goroutine_stacks(&joining);
    distribute(&joining);
    if (joining.stacks.items)
        qsort_r(joining.stacks.items, joining.stacks.count, sizeof(struct ranked),
                most_telling_first, process->goroutines.items);
    process->stacks.count = 0;
    vec_each (ranked, &joining.stacks)
        vec_push(&process->stacks, ranked->stack);
    vec_free(&joining.stacks);
    intern_free(&joining.identities);
    free(joining.stack_of);
}
