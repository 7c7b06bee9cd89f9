#include "daemon/watch/watcher.h"

#include <sys/resource.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "target/live/kernel/procfs.h"

#define ROUND SECOND
// Then the event loop has its turn.
#define TURN_TIME (2 * MILLISECOND)
// A process can call exec or move to another cgroup, and mostly does so while it is young.
enum { ROUNDS_PER_MATCH = 16, YOUNG_ROUNDS = 5 };
enum { KEPT_FDS_MAX = 16384 };

struct discovery {
    struct watcher *watcher;
    struct map ages, watched; // the second from pid to index + 1
    bool is_round;
};

// The first that it fits. Kernel threads, zombies and our own helpers have none.
static const struct service *service_of(const struct watcher *watcher,
                                        const struct process_identity *process) {
    if ((process->has_no_memory && process->has_one_thread) || process->pid == getpid() ||
        process->parent == getpid())
        return NULL;
    vec_each (service, &watcher->config->services)
        if (selector_matches(&service->targets, process))
            return service;
    return NULL;
}

static void take_up(struct watcher *watcher, struct process_identity *process,
                    const struct service *service) {
    bool is_full = watcher->watched.count >= watcher->process_limit;
    if (is_full && !watcher->is_full)
        log_line("watching only the first %zu processes", watcher->process_limit);
    watcher->is_full = is_full;
    if (is_full)
        return;
    vec_push(&watcher->watched, watched_new(process, service, &watcher->spare_fds));
    process->directory = -1;
}

static void match(struct discovery *discovery, pid_t pid) {
    struct watcher *watcher = discovery->watcher;
    struct process_identity process = {.directory = -1};
    const struct service *service =
        process_identify(pid, &process, NULL) ? service_of(watcher, &process) : NULL;
    size_t index = map_get(&discovery->watched, (uint64_t)pid);
    struct watched *known = index ? watcher->watched.items[index - 1] : NULL;
    if (known && known->service != service)
        known->is_dropped = true;
    if (service && (!known || known->is_dropped))
        take_up(watcher, &process, service);
    close_fd(&process.directory);
}

static void visit(void *context, pid_t pid) {
    struct discovery *discovery = context;
    uint64_t age = map_get(&discovery->watcher->ages, (uint64_t)pid);
    map_put(&discovery->ages, (uint64_t)pid, age + (discovery->is_round || !age));
    if (discovery->is_round ? age < YOUNG_ROUNDS || (age + (uint64_t)pid) % ROUNDS_PER_MATCH == 0
                            : age < 2)
        match(discovery, pid);
}

static void discover(struct watcher *watcher, bool is_round) {
    struct discovery discovery = {watcher, .is_round = is_round};
    for (size_t i = 0; i < watcher->watched.count; i++)
        map_put(&discovery.watched, (uint64_t)watcher->watched.items[i]->identity.pid, i + 1);
    each_process(visit, &discovery);
    map_free(&discovery.watched);
    map_free(&watcher->ages);
    watcher->ages = discovery.ages;
}

void watcher_discover(struct watcher *watcher) {
    discover(watcher, false);
}

static void remove_dropped(struct watcher *watcher) {
    size_t kept = 0;
    vec_each (watched, &watcher->watched) {
        if ((*watched)->is_dropped)
            watched_free(*watched);
        else
            watcher->watched.items[kept++] = *watched;
    }
    watcher->watched.count = kept;
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct watcher *watcher = context;
    int64_t start = clock_now();
    if (!watcher->polled) {
        watcher->round_start = start;
        discover(watcher, true);
    }
    while (watcher->polled < watcher->watched.count) {
        struct watched *watched = watcher->watched.items[watcher->polled++];
        watched->is_dropped = watched->is_dropped || !watched_poll(watched);
        if (clock_now() - start > TURN_TIME)
            return (void)event_add(watcher->timer, &(struct timeval){0});
    }
    remove_dropped(watcher);
    watcher->polled = 0;
    watcher->rounds++;
    // However many there are, watching takes at most a tenth of the daemon's time.
    int64_t spent = clock_now() - watcher->round_start;
    struct timeval rest = timeval_of(MAX(ROUND - spent, MIN(9 * spent, 10 * ROUND)));
    event_add(watcher->timer, &rest);
    watcher->hook.after_round(watcher->hook.context);
}

void watcher_free(struct watcher *watcher) {
    vec_each (watched, &watcher->watched)
        watched_free(*watched);
    vec_free(&watcher->watched);
    map_free(&watcher->ages);
    if (watcher->timer)
        event_free(watcher->timer);
    watcher->timer = NULL;
    watcher->polled = 0;
}

// A mistake in a selector would otherwise go unnoticed.
static void log_empty_services(const struct watcher *watcher) {
    vec_each (service, &watcher->config->services) {
        bool has_process = false;
        vec_each (watched, &watcher->watched)
            has_process |= (*watched)->service == service;
        if (!has_process && !watcher->is_full)
            log_line("service %s has no process yet", service->name);
    }
}

void watcher_restart(struct watcher *watcher) {
    watcher_free(watcher);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    watcher->spare_fds = (long)MIN(limit.rlim_cur / 8, KEPT_FDS_MAX);
    watcher->process_limit = (size_t)watcher->spare_fds / 2;
    watcher->timer = evtimer_new(watcher->events, on_timer, watcher);
    if (watcher->config->services.count)
        on_timer(-1, EV_TIMEOUT, watcher);
    log_empty_services(watcher);
}

struct watched *watcher_find(const struct watcher *watcher, pid_t pid) {
    vec_each (watched, &watcher->watched)
        if ((*watched)->identity.pid == pid && !(*watched)->is_dropped)
            return *watched;
    return NULL;
}
