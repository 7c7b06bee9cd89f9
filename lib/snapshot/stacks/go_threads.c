// The threads' side of a Go capture. A thread on its own stack works for a goroutine whose frames
// are elsewhere, and those count only if they are from the same instant as the thread's.
#include "snapshot/stacks/go_capture.h"
#include "snapshot/stacks/live_memory.h"

// A sample holds one stack, so after so many rounds only a stop is left to try.
enum { SAMPLED_ROUNDS_MAX = 6 };

static struct go_host *host_in(const struct go_capture *go, const struct map *map, uint64_t key) {
    size_t found = map_get(map, key);
    return found ? &go->hosts.items[found - 1] : NULL;
}

struct go_host *go_host_at(const struct go_capture *go, uint64_t m) {
    return m ? host_in(go, &go->host_by_m, m) : NULL;
}

static void add_host(struct go_capture *go, struct go_host host) {
    if (!go_runtime_read_g(host.runtime, host.m.g, &host.g) || !g_is_alive(&host.g) ||
        host.g.m != host.address)
        host.m.g = 0;
    vec_push(&go->hosts, host);
    map_put(&go->host_by_m, host.address, go->hosts.count);
    // A spare m may still have the id of the last thread from C that borrowed it.
    const struct go_host *rival = host_in(go, &go->host_by_tid, (uint64_t)host.tid);
    if (host.tid && (!rival || !rival->m.g))
        map_put(&go->host_by_tid, (uint64_t)host.tid, go->hosts.count);
}

void go_hosts_read(struct go_capture *go) {
    struct map outer_ids = {0};
    vec_each (record, &go->view->threads)
        map_put(&outer_ids, (uint64_t)(record->thread.ns_tid ?: record->thread.tid),
                (uintptr_t)record->thread.tid);
    go->hosts.count = 0;
    map_free(&go->host_by_m);
    map_free(&go->host_by_tid);
    struct go_threads threads = {0};
    vec_each (runtime, &go->runtimes) {
        go_runtime_threads(*runtime, &threads);
        vec_each (thread, &threads)
            add_host(go, (struct go_host){*runtime, thread->address, thread->m,
                                          .tid = (pid_t)map_get(&outer_ids, thread->m.tid)});
    }
    vec_free(&threads);
    map_free(&outer_ids);
    go->has_hosts = true;
}

void go_host_want_look(const struct go_capture *go, const struct go_host *host) {
    struct thread_record *record = view_thread(go->view, host->tid);
    if (!record || !record->is_selected)
        return;
    record->needs_look = true;
    // One that runs will soon be back on its goroutine's stack. One that stands still will not.
    if (!host->m.g ||
        (record->trace.end != END_UNREADABLE_STACK && record->thread.state == STATE_RUNNING))
        return;
    // The first of the other stacks is left for a signal's or a callback's.
    struct look *look = &record->look;
    const struct g_record *g = &host->g;
    uint64_t sp = g->syscall_sp ?: g->sp, size = look->stack_size;
    uint64_t margin = go->view->target->arch->red_zone;
    uint64_t room = g_stack_holds(g, sp) ? g->stack_high - sp + size / 4 : size;
    look->other_stacks[1] = host->m.g;
    look->other_stacks[2] = g->stack_high - MIN(room, g->stack_high - g->stack_low) + margin;
    look->shuns_samples |= go->rounds >= SAMPLED_ROUNDS_MAX && go->request->stop == STOP_AUTO;
}

static void walk_with(struct go_capture *go, struct go_host *host, const struct g_record *g,
                      const struct thread_copy *copy, struct memory *memory, struct walk *walk) {
    struct go_walk *state = &go->view->unwinder.go;
    if (g && host->m.g && g->m == host->address)
        state->crossing = (struct go_crossing){
            host->m.g, g->stack_high, g_stack_holds(g, g->sp) ? g->sp : 0,
            g->pc,     g->link,       go_runtime_callback_sp(host->runtime, g)};
    walk_stack(&go->view->unwinder, &copy->registers, memory, walk);
    state->crossing = (struct go_crossing){0};
    host->goroutine_sp = state->goroutine_sp;
    host->is_in_scheduler = state->has_left_scheduler && !state->goroutine_sp;
}

static bool copied_g(const struct go_host *host, const struct thread_copy *copy,
                     struct g_record *g) {
    const struct record_layout *layout = &host->runtime->layouts.g;
    const struct memory_range *range = range_with(copy, host->m.g, layout->size);
    return range && copy->thread.read_by != READ_BY_PERF &&
           record_parse(layout, bytes_from(range->bytes, host->m.g - range->address), g);
}

// Whether it will show if the goroutine runs: a call to C is counted, and so is each other way
// to stop running.
static bool is_at_rest(const struct go_host *host) {
    enum goroutine_state state = g_state(&host->g);
    return host->m.g && (state == GOROUTINE_SYSCALL ||
                         (state != GOROUTINE_RUNNING && host->runtime->layouts.has_run_count));
}

static bool has_rested(const struct go_host *host) {
    struct g_record g;
    struct m_record m;
    return go_runtime_read_g(host->runtime, host->m.g, &g) && g_is_unchanged(&host->g, &g) &&
           go_runtime_read_m(host->runtime, host->address, &m) && m.c_calls == host->m.c_calls;
}

void go_walk_thread(struct go_capture *go, struct copied_memory *memory, struct walk *walk) {
    const struct thread_copy *copy = memory->copy;
    bool is_frozen = go->request->stop == STOP_FREEZE && copy->thread.stopped;
    if (go->runtimes.count && !go->has_hosts)
        go_hosts_read(go);
    struct go_host *host = host_in(go, &go->host_by_tid, (uint64_t)copy->thread.tid);
    if (!host)
        return walk_stack(&go->view->unwinder, &copy->registers, &memory->memory, walk);
    if (is_frozen || is_at_rest(host)) {
        struct copied_memory unread = *memory;
        struct live_memory live;
        live_memory_init(&live, &memory->memory, go->view->target,
                         is_frozen ? 0 : host->g.stack_low,
                         is_frozen ? UINT64_MAX : host->g.stack_high);
        walk_with(go, host, &host->g, copy, &live.memory, walk);
        if (is_frozen || has_rested(host))
            return;
        *memory = unread;
    }
    struct g_record g;
    walk_with(go, host, copied_g(host, copy, &g) ? &g : NULL, copy, &memory->memory, walk);
}
