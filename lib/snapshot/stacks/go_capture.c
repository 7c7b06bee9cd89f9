#include "snapshot/stacks/go_capture.h"

#include "go/rule.h"

// One that is in C has a stack of its own to show, and waits for its thread's frames only so long.
enum { ROUNDS_WITH_STACK = 3, ROUNDS_MAX = 10 };

struct scanning {
    struct go_capture *go;
    struct go_runtime *runtime;
};

static void add_note(struct go_capture *go, const char *text) {
    struct census *census = go->view->census;
    vec_push(&census->notes, arena_text(&census->arena, text));
}

static void find_runtime(struct go_capture *go, const struct loaded_module *loaded) {
    struct process_view *view = go->view;
    if (!view->census)
        view->census = NEW(struct census);
    if (view->target->expect_many_reads)
        view->target->expect_many_reads(view->target);
    struct go_runtime *runtime = NEW(struct go_runtime);
    struct error error = {0};
    enum go_found found = GO_DAMAGED;
    if (loaded->module->go)
        found = go_runtime_find(runtime, view->target, loaded->module->go, loaded->bias, &error);
    if (found == GO_FOUND) {
        vec_push(&go->runtimes, runtime);
        return;
    }
    free(runtime);
    if (found == GO_NOT_FOUND)
        return;
    char *note = alloc_format("%s: %s, so only threads are shown", path_base(loaded->origin.path),
                              loaded->module->go_problem ?: error.message);
    add_note(go, note);
    free(note);
}

// Every runtime has a thread of its own, so walking the threads has loaded its module.
static void find_runtimes(struct go_capture *go) {
    const struct address_space *space = &go->view->space;
    while (go->modules_seen < space->loaded.count && go->request->engine == ENGINE_NATIVE) {
        const struct loaded_module *loaded = space->loaded.items[go->modules_seen++];
        if (loaded->module && (loaded->module->go || loaded->module->go_problem))
            find_runtime(go, loaded);
    }
}

static bool is_in_c(struct go_capture *go, const struct goroutine_copy *copy) {
    if (g_state(&copy->g) != GOROUTINE_SYSCALL)
        return false;
    const struct go_rule *rule =
        site_of(&go->view->unwinder, &(struct frame){copy->pc, .is_return_address = true})->go;
    return rule && rule->role == GO_ROLE_ENTER_C;
}

static bool take_goroutine(void *context, const struct goroutine_copy *copy) {
    const struct scanning *scanning = context;
    struct go_capture *go = scanning->go;
    struct census *census = go->view->census;
    uint32_t trace;
    bool is_whole = census_walk(census, go->view, scanning->runtime, copy, &trace);
    if (!is_whole && copy->stack.bytes.size && !copy->is_last_attempt)
        return false;
    struct goroutine entry = census_describe(census, go->view, scanning->runtime, copy, trace);
    const struct go_host *host = go_host_at(go, copy->g.m ?: copy->g.locked_m);
    entry.tid = host ? host->tid : 0;
    bool has_frames = trace_at(&census->traces, trace).frames.count;
    if (has_frames && (!is_in_c(go, copy) || go->rounds >= ROUNDS_WITH_STACK)) {
        vec_push(&census->goroutines, entry);
        return true;
    }
    vec_push(&go->pending, {scanning->runtime, *copy, entry});
    struct goroutine_copy *kept = &vec_last(&go->pending)->copy;
    kept->stack.bytes = (struct bytes){0};
    kept->labels.data = arena_copy(&census->arena, copy->labels.data, copy->labels.size);
    return true;
}

static bool is_about_to_run(void *context, const struct g_record *g) {
    const struct go_host *host = go_host_at(((struct scanning *)context)->go, g->m);
    return host && host->is_in_scheduler;
}

static bool is_selected(const struct go_capture *go, pid_t tid) {
    const struct thread_record *record = view_thread(go->view, tid);
    return record && record->is_selected;
}

// With a choice of threads, only their goroutines are wanted.
static bool scan_selected(struct go_capture *go, const struct go_runtime *runtime,
                          const struct scan_plan *plan) {
    VEC(uint64_t) addresses = {0};
    vec_each (host, &go->hosts)
        if (host->runtime == runtime && is_selected(go, host->tid) &&
            (host->m.g || host->m.locked_g))
            vec_push(&addresses, host->m.g ?: host->m.locked_g);
    bool ok = scan_goroutines(runtime, plan, addresses.items, addresses.count);
    vec_free(&addresses);
    return ok;
}

static void scan_new_runtimes(struct go_capture *go, bool is_frozen) {
    while (go->runtimes_scanned < go->runtimes.count) {
        struct scanning scanning = {go, go->runtimes.items[go->runtimes_scanned++]};
        struct scan_plan plan = {is_frozen, take_goroutine, &scanning,
                                 is_frozen ? is_about_to_run : NULL};
        if (!(go->request->threads.count ? scan_selected(go, scanning.runtime, &plan)
                                         : scan_all_goroutines(scanning.runtime, &plan)))
            add_note(go, clock_now() >= go->view->target->deadline
                             ? "the timeout left no time to read every goroutine"
                             : "the list of goroutines could not be read");
    }
}

// Ids are never used twice, so a goroutine that has the same one and the same stack before and
// after a look owned that stack during it.
static bool claim_thread(struct go_capture *go, struct go_pending *pending,
                         const struct go_host *host, const struct trace *trace) {
    struct g_record *g = &pending->copy.g, now;
    if (pending->is_settled || !g_stack_holds(g, host->goroutine_sp) ||
        !go_runtime_read_g(pending->runtime, pending->copy.address, &now) || now.id != g->id ||
        !g_is_alive(&now) || now.stack_low != g->stack_low || now.stack_high != g->stack_high)
        return false;
    if (g->m != host->address || !g_is_unchanged(g, &now)) {
        g_set_running(g);
        pending->copy.wait_address = 0;
    }
    struct census *census = go->view->census;
    pending->entry = census_describe(census, go->view, pending->runtime, &pending->copy,
                                     trace_number(&census->traces, trace));
    pending->entry.tid = host->tid;
    pending->is_settled = trace->end == END_COMPLETE;
    return true;
}

static void claim_threads(struct go_capture *go) {
    struct map by_address = {0};
    vec_each (pending, &go->pending)
        map_put_pointer(&by_address, pending->copy.address, pending);
    vec_each (host, &go->hosts) {
        const struct thread_record *record = view_thread(go->view, host->tid);
        struct go_pending *likely = map_get_pointer(&by_address, host->m.g);
        if (!host->goroutine_sp || !record ||
            (likely && claim_thread(go, likely, host, &record->trace)) ||
            record->thread.state != STATE_RUNNING)
            continue;
        vec_each (pending, &go->pending)
            if (claim_thread(go, pending, host, &record->trace))
                break;
    }
    map_free(&by_address);
}

// Moves to the census those that are settled, or with `all` every one.
static void settle(struct go_capture *go, bool all) {
    size_t left = 0;
    vec_each (pending, &go->pending) {
        if (all || pending->is_settled)
            vec_push(&go->view->census->goroutines, pending->entry);
        else
            go->pending.items[left++] = *pending;
    }
    go->pending.count = left;
}

// Each has parked, ended or become pending again afterwards.
static void scan_pending(struct go_capture *go) {
    __typeof__(go->pending) old = go->pending;
    go->pending = (__typeof__(old)){0};
    VEC(uint64_t) addresses = {0};
    vec_each (runtime, &go->runtimes) {
        addresses.count = 0;
        vec_each (pending, &old)
            if (pending->runtime == *runtime)
                vec_push(&addresses, pending->copy.address);
        struct scan_plan plan = {false, take_goroutine, &(struct scanning){go, *runtime}};
        if (!scan_goroutines(*runtime, &plan, addresses.items, addresses.count))
            add_note(go, "the timeout left no time to read every running goroutine");
    }
    vec_free(&addresses);
    vec_free(&old);
}

// Another look would fare no better with a thread that gave no registers.
static bool is_unreadable(const struct go_capture *go, const struct thread_record *record) {
    return go->rounds && record->is_present && !record->trace.frames.count;
}

static void want_looks(struct go_capture *go) {
    struct map awaited = {0};
    bool is_any_elusive = false; // one changes too fast to be copied, and may be on any thread
    vec_each (pending, &go->pending) {
        map_put(&awaited, pending->copy.g.m, true);
        is_any_elusive |= g_state(&pending->copy.g) != GOROUTINE_SYSCALL && go->rounds;
    }
    vec_each (host, &go->hosts) {
        const struct thread_record *record = view_thread(go->view, host->tid);
        if (!record || is_unreadable(go, record))
            continue;
        // In between two stacks there are a few instructions from which there is no way on.
        bool is_cut_short =
            record->trace.end == END_UNREADABLE_STACK ||
            (record->trace.end != END_COMPLETE && record->thread.state == STATE_RUNNING &&
             go->rounds < ROUNDS_WITH_STACK);
        if (record->needs_look || map_get(&awaited, host->address) || is_cut_short ||
            (is_any_elusive && host->m.g && g_state(&host->g) == GOROUTINE_RUNNING))
            go_host_want_look(go, host);
    }
    map_free(&awaited);
}

static void want_freeze(struct go_capture *go) {
    go->has_hosts = false; // they are read once the threads stand still
    if (go->runtimes_scanned < go->runtimes.count)
        vec_each (record, &go->view->threads)
            record->needs_look = record->is_selected;
}

void go_capture_advance(struct go_capture *go) {
    find_runtimes(go);
    if (!go->runtimes.count)
        return;
    if (go->request->stop == STOP_FREEZE)
        return want_freeze(go);
    claim_threads(go);
    settle(go, go->rounds >= ROUNDS_MAX);
    go_hosts_read(go);
    scan_pending(go);
    bool is_first = go->runtimes_scanned < go->runtimes.count;
    scan_new_runtimes(go, false);
    if (is_first) // that took a while
        go_hosts_read(go);
    if (go->rounds < ROUNDS_MAX)
        want_looks(go);
    go->rounds++;
}

void go_capture_frozen(struct go_capture *go) {
    // With a choice of threads the others run on.
    bool is_frozen = true;
    vec_each (record, &go->view->threads)
        is_frozen &= record->is_present && record->thread.stopped;
    if (!go->has_hosts)
        go_hosts_read(go);
    go->view->census->goroutines.count = go->runtimes_scanned = 0;
    scan_new_runtimes(go, is_frozen);
    claim_threads(go);
    settle(go, true);
}

void go_capture_finish(struct go_capture *go) {
    find_runtimes(go);
    if (go->runtimes_scanned < go->runtimes.count) {
        go_hosts_read(go);
        scan_new_runtimes(go, false);
    }
    claim_threads(go);
    settle(go, true);
}

void go_capture_reset(struct go_capture *go) {
    vec_each (runtime, &go->runtimes)
        free(*runtime);
    vec_free(&go->runtimes);
    vec_free(&go->hosts);
    map_free(&go->host_by_m);
    map_free(&go->host_by_tid);
    vec_free(&go->pending);
    *go = (struct go_capture){go->view, go->request};
}
