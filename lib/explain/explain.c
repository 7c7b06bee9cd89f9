#include "explain/explain.h"

#include <inttypes.h>

#include "demangle/demangle.h"
#include "explain/deadlocks.h"

enum { HINT_DEPTH = 5 };

struct explanation {
    struct wait_graph graph;
    struct address_space *space;
    struct map forms; // a call's name to its form + 1
    uint8_t *hints;   // by location: its futex_hint + 1, or 0
    struct intern_table distinct;
    uint32_t latest[FORM_COUNT]; // the last call of each form: index + 1
    VEC(struct waiting_call) calls;
    VEC(pid_t) tids; // of one thread in each call
};

// Only the C library's own frames count: a caller may have any name.
static enum futex_hint hint_of(struct explanation *explanation, const struct stack *stack) {
    const struct location *locations = explanation->graph.process->locations.items;
    for (size_t i = 0; i < MIN(stack->depth, HINT_DEPTH); i++) {
        const struct location *location = &locations[stack->locations[i]];
        uint8_t *known = &explanation->hints[stack->locations[i]];
        if (location->module != locations[*stack->locations].module)
            break;
        if (!*known) {
            for (size_t j = 0; j < location->frames.count && !*known; j++)
                *known = futex_hint_of(location->frames.items[j].function ?: "");
            ++*known;
        }
        if (*known - 1 != HINT_NONE)
            return (enum futex_hint)(*known - 1);
    }
    return HINT_NONE;
}

static enum call_form form_of(struct explanation *explanation, const char *name) {
    uintptr_t known = map_get(&explanation->forms, (uintptr_t)name);
    if (!known)
        map_put(&explanation->forms, (uintptr_t)name, known = call_form_of(name) + 1);
    return (enum call_form)(known - 1);
}

static void note_call(struct explanation *explanation, const struct stack *stack, size_t index) {
    struct thread *thread = &explanation->graph.process->threads.items[index];
    const struct thread_evidence *evidence = explanation->graph.evidence[index];
    struct waiting_call call = {0};
    enum call_form form = thread->syscall_name && evidence->has_arguments
                              ? form_of(explanation, thread->syscall_name)
                              : FORM_OTHER;
    if (form == FORM_FUTEX || form == FORM_RESTART)
        call = call_make(form, hint_of(explanation, stack), evidence);
    else if (form)
        call = call_make(form, HINT_NONE, evidence);
    call.tid = thread->state == STATE_UNINTERRUPTIBLE ? thread->tid : 0;
    if (!call.form && !call.tid)
        return;
    // Threads that wait in the same way mostly wait for the same.
    uint32_t *latest = &explanation->latest[form];
    if (!*latest || memcmp(&explanation->calls.items[*latest - 1], &call, sizeof call) != 0)
        *latest = intern(&explanation->distinct, &call, sizeof call) + 1;
    thread->wait = *latest;
    if (thread->wait > explanation->calls.count) {
        vec_push(&explanation->calls, call);
        vec_push(&explanation->tids, thread->tid);
    }
}

// Turns the id that the process sees into the caller's.
static void find_owner(struct wait_graph *graph, struct wait *wait) {
    const struct process *process = graph->process;
    if (!graph->thread_of.count)
        for (size_t i = 0; i < process->threads.count; i++) {
            const struct thread *thread = &process->threads.items[i];
            map_put(&graph->thread_of, (uint64_t)(thread->ns_tid ?: thread->tid), i + 1);
        }
    size_t found = map_get(&graph->thread_of, (uint64_t)wait->owner);
    const struct thread *owner = found ? &process->threads.items[found - 1] : NULL;
    bool is_nested = process->threads.items->ns_tid;
    bool has_exited = !owner || owner->state == STATE_ZOMBIE;
    wait->owner = owner ? owner->tid : is_nested ? 0 : wait->owner;
    if (owner || wait->holder == HOLDER_THREAD)
        wait->holder = has_exited && wait->kind != WAIT_JOIN ? HOLDER_EXITED : HOLDER_THREAD;
    if (!wait->owner && wait->holder == HOLDER_THREAD)
        wait->holder = HOLDER_UNKNOWN;
}

static void name_variable(struct explanation *explanation, struct wait *wait) {
    vec_each (at, &explanation->space->loaded) {
        struct loaded_module *loaded = *at;
        uint64_t address = wait->address - loaded->bias;
        if (!loaded->module || !image_segment_at(loaded->module->image, address))
            continue;
        struct symbol symbol;
        struct buffer text = {0};
        struct arena *arena = &explanation->graph.process->arena;
        bool is_named = module_find_variable(loaded->module, &loaded->origin, address, &symbol);
        buffer_text(&text,
                    is_named ? demangle(arena, symbol.name) : path_base(loaded->origin.path));
        if (!is_named || address != symbol.address)
            buffer_format(&text, "+0x%" PRIx64, address - (is_named ? symbol.address : 0));
        wait->texts[is_named ? WAIT_NAME : WAIT_PLACE] = arena_text(arena, buffer_string(&text));
        vec_free(&text);
        return;
    }
}

static void add_waits(struct explanation *explanation) {
    struct wait_graph *graph = &explanation->graph;
    size_t count = explanation->calls.count;
    struct wait *seen = NEW_ARRAY(struct wait, count);
    calls_identify(graph->target, explanation->calls.items, explanation->tids.items, count, seen,
                   &graph->process->arena);
    for (size_t i = 0; i < count; i++) {
        struct wait wait = seen[i];
        if (wait.holder == HOLDER_THREAD || wait.holder == HOLDER_FOREIGN)
            find_owner(graph, &wait);
        if (wait.kind == WAIT_JOIN)
            wait.address = 0;
        if (wait.address && clock_now() < graph->target->deadline)
            name_variable(explanation, &wait);
        vec_push(&graph->process->waits, wait);
    }
    graph->calls = explanation->calls.items;
    graph->seen = seen;
    if (graph->thread_of.count)
        find_deadlocks(graph);
    free(seen);
}

void explain_process(struct process *process, struct address_space *space,
                     const struct thread_evidence *const *evidence) {
    struct explanation explanation = {{process, space->target, evidence}, space};
    explanation.hints = NEW_ARRAY(uint8_t, process->locations.count);
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->thread_count; i++)
            note_call(&explanation, stack, stack->first_thread + i);
    free(explanation.hints);
    if (explanation.calls.count)
        add_waits(&explanation);
    map_free(&explanation.graph.thread_of);
    map_free(&explanation.forms);
    intern_free(&explanation.distinct);
    vec_free(&explanation.calls);
    vec_free(&explanation.tids);
}

void explain_usage(struct process *process, struct target *target) {
    size_t count = process->threads.count;
    struct inquiry *inquiries = NEW_ARRAY(struct inquiry, count);
    struct finding *findings = NEW_ARRAY(struct finding, count);
    for (size_t i = 0; i < count; i++)
        inquiries[i] = (struct inquiry){INQUIRE_USAGE, process->threads.items[i].tid};
    if (target->inquire)
        target->inquire(target, inquiries, count, findings, &process->arena);
    for (size_t i = 0; i < count; i++) {
        process->threads.items[i].cpu_time = findings[i].cpu_time;
        process->threads.items[i].times_scheduled = findings[i].times_scheduled;
    }
    free(inquiries);
    free(findings);
}
