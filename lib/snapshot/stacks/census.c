#include "snapshot/stacks/census.h"

#include "go/rule.h"
#include "go/traceback.h"
#include "goroutines/waits.h"
#include "snapshot/stacks/live_memory.h"
#include "symbolize/symbolize.h"

enum { SHORTCUT_DEPTH_MAX = 64, RIVALS_MAX = 8 };
// How far in from the innermost frame the function that waits can be.
enum { WAIT_DEPTH_MAX = 6 };

// The words that a walk read. Another stack of the same size with the same words there, started at
// the same pc, walks the same way.
struct shortcut {
    const struct shortcut *rival;
    uint64_t pc, link, size;
    uint32_t trace, count;
    struct noted_word {
        uint64_t offset, value;
    } words[];
};

struct noting_memory {
    struct memory memory;
    const struct memory_range *stack;
    size_t count;
    struct noted_word words[SHORTCUT_DEPTH_MAX];
};

void census_free(struct census *census) {
    if (!census)
        return;
    vec_free(&census->goroutines);
    vec_free(&census->cohorts);
    intern_free(&census->cohort_keys);
    intern_free(&census->label_sets);
    trace_table_free(&census->traces);
    vec_free(&census->notes);
    arena_free(&census->arena);
    vec_free(&census->walk.frames);
    vec_free(&census->trace.frames);
    map_free(&census->shortcuts);
    free(census);
}

static uint64_t link_of(const struct goroutine_copy *copy) {
    return copy->g.syscall_sp ? 0 : copy->g.link;
}

static uint64_t shortcut_key(const struct goroutine_copy *copy) {
    return copy->pc ^ (uint64_t)copy->stack.bytes.size << 40;
}

static bool take_shortcut(const struct census *census, const struct goroutine_copy *copy,
                          size_t word, uint32_t *trace) {
    struct bytes stack = copy->stack.bytes;
    const struct shortcut *shortcut = map_get_pointer(&census->shortcuts, shortcut_key(copy));
    for (int tries = 0; shortcut && tries < RIVALS_MAX; shortcut = shortcut->rival, tries++) {
        bool fits = shortcut->pc == copy->pc && shortcut->link == link_of(copy) &&
                    shortcut->size == stack.size;
        for (size_t i = 0; fits && i < shortcut->count; i++)
            fits = bytes_number(stack, shortcut->words[i].offset, word) == shortcut->words[i].value;
        if (fits) {
            *trace = shortcut->trace;
            return true;
        }
    }
    return false;
}

static void keep_shortcut(struct census *census, const struct goroutine_copy *copy,
                          const struct noting_memory *noted, uint32_t trace) {
    if (noted->count > SHORTCUT_DEPTH_MAX || census->arena.total > 16 * MIB)
        return;
    size_t size = noted->count * sizeof *noted->words;
    struct shortcut *shortcut = arena_alloc(&census->arena, 1, sizeof *shortcut + size);
    *shortcut = (struct shortcut){map_get_pointer(&census->shortcuts, shortcut_key(copy)),
                                  copy->pc,
                                  link_of(copy),
                                  copy->stack.bytes.size,
                                  trace,
                                  (uint32_t)noted->count};
    memcpy(shortcut->words, noted->words, size);
    map_put_pointer(&census->shortcuts, shortcut_key(copy), shortcut);
}

static bool read_noting(struct memory *memory, uint64_t address, void *out, size_t size) {
    struct noting_memory *noting = CONTAINER_OF(memory, struct noting_memory, memory);
    if (!memory_read(&(struct memory){*noting->stack}, address, out, size))
        return false;
    uint64_t offset = address - noting->stack->address;
    if (noting->count < SHORTCUT_DEPTH_MAX)
        noting->words[noting->count] =
            (struct noted_word){offset, bytes_number(noting->stack->bytes, offset, MIN(size, 8))};
    noting->count++;
    return true;
}

// A goroutine that has not run yet is at the start of its function, and any other after a call.
static bool has_started(struct process_view *view, uint64_t pc) {
    const struct site *site = site_of(&view->unwinder, &(struct frame){pc});
    return !site->go || site->go->entry + site->loaded->bias != pc;
}

static void walk_copy(struct census *census, struct process_view *view,
                      const struct go_runtime *runtime, const struct goroutine_copy *copy,
                      struct memory *memory) {
    struct registers registers = {0};
    registers_set(&registers, view->target->arch->sp, copy->stack.address);
    registers_set(&registers, view->target->arch->pc, copy->pc);
    if (view->target->arch->link && link_of(copy))
        registers_set(&registers, view->target->arch->link, link_of(copy));
    view->unwinder.go.crossing =
        (struct go_crossing){copy->address, copy->g.stack_high,
                             .callback_sp = go_runtime_callback_sp(runtime, &copy->g)};
    census->walk.starts_after_call = has_started(view, copy->pc);
    walk_stack(&view->unwinder, &registers, memory, &census->walk);
    view->unwinder.go.crossing = (struct go_crossing){0};
}

bool census_walk(struct census *census, struct process_view *view, const struct go_runtime *runtime,
                 const struct goroutine_copy *copy, uint32_t *trace) {
    if (view->keeper)
        view->keeper->keep_goroutine(view->keeper, copy);
    if (copy->stack.bytes.size && take_shortcut(census, copy, runtime->word, trace))
        return true;
    if (copy->stack.bytes.size && !copy->is_sure)
        return false;
    struct walk *walk = &census->walk;
    walk->frames.count = 0;
    walk->end = END_RUNNING;
    struct noting_memory noting;
    noting.memory = (struct memory){.read = read_noting};
    noting.stack = &copy->stack;
    noting.count = 0;
    // The frames of C that called back into Go are on the stack of the goroutine's thread.
    struct live_memory memory;
    live_memory_init(&memory, &noting.memory, view->target, 0, copy->g.locked_m ? UINT64_MAX : 0);
    if (copy->stack.bytes.size)
        walk_copy(census, view, runtime, copy, &memory.memory);
    struct g_record after;
    if (memory.was_used &&
        !(go_runtime_read_g(runtime, copy->address, &after) && g_is_unchanged(&copy->g, &after))) {
        walk->frames.count = 0;
        walk->end = END_RUNNING;
    }
    trace_make(&view->frame_table, walk->frames.items, walk->frames.count, walk->end,
               &census->trace);
    *trace = trace_number(&census->traces, &census->trace);
    if (walk->end == END_COMPLETE && !memory.was_used)
        keep_shortcut(census, copy, &noting, *trace);
    return walk->end == END_COMPLETE;
}

static struct source_frames names_at(struct process_view *view, uint64_t address) {
    struct loaded_module *loaded = address_space_module(&view->space, address);
    if (!loaded || !loaded->module || !loaded->module->go)
        return (struct source_frames){0};
    return symbolize(loaded->module, &loaded->origin, address - loaded->bias, true);
}

static struct source_frames names_of(struct process_view *view, uint32_t frame) {
    return names_at(view, frame_lookup_pc(&view->frame_table.frames.items[frame]));
}

static bool is_system(struct process_view *view, uint64_t start_pc, const struct trace *trace) {
    struct source_frames start = names_at(view, start_pc);
    // Go 1.8 notes no start for a goroutine that it lends to a thread from C.
    enum go_owner owner = start.count ? go_owner_of(start.items[start.count - 1].function)
                          : start_pc  ? GO_OWNER_PROGRAM
                                      : GO_OWNER_EITHER;
    for (size_t i = 0; owner == GO_OWNER_EITHER && i < trace->frames.count; i++) {
        struct source_frames names = names_of(view, trace->frames.items[i]);
        for (size_t j = 0; j < names.count; j++)
            if (names.items[j].kind == FRAME_GO &&
                !starts_with(names.items[j].function, "runtime."))
                return false;
    }
    return owner != GO_OWNER_PROGRAM;
}

static void find_awaited(struct process_view *view, const struct trace *trace,
                         struct cohort *cohort) {
    for (size_t i = 0; i < MIN(trace->frames.count, WAIT_DEPTH_MAX); i++) {
        struct source_frames names = names_of(view, trace->frames.items[i]);
        for (size_t j = 0; j < names.count && !cohort->traits.awaited; j++)
            cohort->traits.awaited = awaited_in(names.items[j].function, &cohort->semaphore_offset);
    }
}

static void split_labels(struct census *census, struct bytes text,
                         struct goroutine_traits *traits) {
    VEC(struct goroutine_label) labels = {0};
    for (struct cursor cursor = cursor_at(text, 0); cursor_left(&cursor);) {
        const char *key = cursor_string(&cursor);
        vec_push(&labels, {key, cursor_string(&cursor)});
    }
    traits->labels = arena_copy(&census->arena, labels.items, labels.count * sizeof *labels.items);
    traits->label_count = labels.count;
    vec_free(&labels);
}

// It has no padding, since it is compared as bytes.
struct cohort_key {
    uint64_t start_pc, creator_pc, wait_reason;
    uint32_t trace, labels; // the latter is a number plus one, or 0
    uint8_t state, is_locked, has_wait_address, unused[5];
};

static void add_cohort(struct census *census, struct process_view *view, struct bytes reason,
                       const struct cohort_key *key) {
    struct trace trace = trace_at(&census->traces, key->trace);
    struct cohort cohort = {
        {.wait_reason = reason.size ? arena_copy(&census->arena, reason.data, reason.size) : NULL,
         .state = key->state,
         .is_system = is_system(view, key->start_pc, &trace),
         .is_locked = key->is_locked},
        key->trace};
    if (key->has_wait_address)
        find_awaited(view, &trace, &cohort);
    if (key->labels)
        split_labels(census, census->label_sets.values.items[key->labels - 1], &cohort.traits);
    if (key->creator_pc) {
        struct frame creator = {key->creator_pc, METHOD_GO_TABLE, .is_return_address = true};
        trace_make(&view->frame_table, &creator, 1, END_COMPLETE, &census->trace);
        cohort.traits.creator = census->trace.frames.items[0] + 1;
    }
    vec_push(&census->cohorts, cohort);
}

struct goroutine census_describe(struct census *census, struct process_view *view,
                                 const struct go_runtime *runtime,
                                 const struct goroutine_copy *copy, uint32_t trace) {
    const struct g_record *g = &copy->g;
    struct bytes labels = copy->labels;
    struct cohort_key key = {
        .start_pc = g->start_pc,
        .creator_pc = g->id == 1 ? 0 : g->creator_pc, // no go statement made the main goroutine
        .wait_reason = g->wait_reason,
        .trace = trace,
        .labels = labels.size ? intern(&census->label_sets, labels.data, labels.size) + 1 : 0,
        .state = g_state(g),
        .is_locked = g->locked_m != 0,
        .has_wait_address = copy->wait_address != 0};
    uint32_t number = intern(&census->cohort_keys, &key, sizeof key);
    if (number == census->cohorts.count)
        add_cohort(census, view, go_wait_reason(runtime, g), &key);
    const struct cohort *cohort = &census->cohorts.items[number];
    int64_t now = view->target->monotonic_time, since = (int64_t)g->waiting_since;
    bool is_waiting = key.state != GOROUTINE_RUNNING && key.state != GOROUTINE_RUNNABLE;
    return (struct goroutine){
        .id = g->id,
        .parent_id = g->parent_id,
        .wait_address = cohort->traits.awaited ? copy->wait_address - cohort->semaphore_offset : 0,
        .waited_ms = is_waiting && since > 0 && since < now ? (now - since) / MILLISECOND : 0,
        .traits = number};
}
