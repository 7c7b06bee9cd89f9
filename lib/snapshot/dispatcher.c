#include "snapshot/dispatcher.h"

#include <sys/queue.h>

#include "base/map.h"
#include "base/parallel.h"
#include "proto/response.h"
#include "snapshot/job.h"

// How often waiting orders are looked at, and how often an idle crew.
#define TICK (20 * MILLISECOND)
#define TIDY_EVERY (2 * SECOND)
// A request for many missing processes gives way to others after this many.
enum { FAILURES_PER_TURN = 256 };

struct running_job {
    struct job *job;
    bool is_stalled;
};

struct order {
    TAILQ_ENTRY(order) link;
    struct dispatcher *dispatcher;
    order_handler *handle; // NULL once cancelled
    void *context;
    int64_t deadline;
    struct arena arena;
    struct request request;
    struct pid_list pids; // those from `started` on are waiting
    size_t started;
    struct map taken;     // processes that have a job, so that none is answered twice
    struct buffer errors; // responses that have not been handed over yet
    VEC(struct running_job) jobs;
};

struct dispatcher {
    struct event_base *events;
    struct crew crew;
    TAILQ_HEAD(, order) orders; // oldest first
    struct event *turn, *tick, *tidy;
};

static void free_order(struct order *order) {
    TAILQ_REMOVE(&order->dispatcher->orders, order, link);
    vec_each (running, &order->jobs)
        job_abort(running->job);
    vec_free(&order->jobs);
    vec_free(&order->pids);
    vec_free(&order->errors);
    map_free(&order->taken);
    arena_free(&order->arena);
    free(order);
}

static void take_turn_soon(struct dispatcher *dispatcher) {
    event_add(dispatcher->turn, &(struct timeval){0});
}

static void on_job_finished(void *context, struct job *job, struct bytes responses) {
    struct order *order = context;
    vec_each (running, &order->jobs)
        if (running->job == job)
            *running = order->jobs.items[--order->jobs.count];
    if (order->handle)
        order->handle(order->context, responses, false);
    event_active(order->dispatcher->turn, EV_TIMEOUT, 0);
}

// Jobs that only wait for their targets do not count, so that they hold up no others.
static bool has_room(const struct order *order) {
    size_t working = 0;
    vec_each (running, &order->jobs)
        working += !running->is_stalled;
    return !working || working < MIN(usable_processors(), PARALLEL_MAX);
}

// False if it must wait.
static bool start_job(struct order *order, pid_t pid) {
    struct dispatcher *dispatcher = order->dispatcher;
    struct error error = {ERROR_TIMEOUT, "timed out while waiting behind other work"};
    struct team team;
    enum hiring hiring =
        clock_now() > order->deadline
            ? HIRING_FAILED
            : crew_hire(&dispatcher->crew, pid, &order->request.debug_dirs, &team, &error);
    if (hiring == HIRING_FAILED)
        response_encode_error(order->request.id, pid, &error, false, &order->errors);
    if (hiring != HIRED)
        return hiring == HIRING_FAILED;
    uint64_t process = (uint64_t)team.capturer->identity.pid;
    if (map_get(&order->taken, process)) { // named again, by one of its threads
        crew_release(&dispatcher->crew, team, false, false);
        return true;
    }
    map_put(&order->taken, process, true);
    struct job_setup setup = {dispatcher->events, &dispatcher->crew, team, &order->request,
                              order->deadline,    on_job_finished,   order};
    vec_push(&order->jobs, {job_start(&setup)});
    return true;
}

static void advance(struct order *order) {
    pid_t *pids = order->pids.items;
    size_t limit = order->started + FAILURES_PER_TURN;
    for (size_t i = order->started;
         i < order->pids.count && order->started < limit && has_room(order); i++) {
        pid_t pid = pids[i];
        if (start_job(order, pid)) {
            pids[i] = pids[order->started];
            pids[order->started++] = pid;
        }
    }
    if (order->started == limit)
        take_turn_soon(order->dispatcher);
    bool is_last = order->started == order->pids.count && !order->jobs.count;
    if (is_last)
        response_encode_done(order->request.id, &order->errors);
    if (order->handle && order->errors.count)
        order->handle(order->context, buffer_bytes(&order->errors), is_last);
    order->errors.count = 0;
    if (is_last)
        free_order(order);
}

static void on_turn(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct dispatcher *dispatcher = context;
    bool any_waiting = false;
    for (struct order *order = TAILQ_FIRST(&dispatcher->orders), *next; order; order = next) {
        next = TAILQ_NEXT(order, link);
        advance(order);
    }
    for (struct order *order = TAILQ_FIRST(&dispatcher->orders); order;
         order = TAILQ_NEXT(order, link))
        any_waiting |= order->started < order->pids.count;
    struct timeval tick = timeval_of(TICK);
    if (any_waiting && !evtimer_pending(dispatcher->tick, NULL))
        event_add(dispatcher->tick, &tick);
}

static void on_tick(evutil_socket_t fd, short what, void *context) {
    struct dispatcher *dispatcher = context;
    for (struct order *order = TAILQ_FIRST(&dispatcher->orders); order;
         order = TAILQ_NEXT(order, link))
        vec_each (running, &order->jobs)
            running->is_stalled = job_is_stalled(running->job);
    on_turn(fd, what, context);
}

static void on_tidy(evutil_socket_t fd, short what, void *crew) {
    (void)fd, (void)what;
    crew_tidy(crew);
}

struct dispatcher *dispatcher_new(struct event_base *events, bool is_lasting, size_t cache_limit) {
    struct dispatcher *dispatcher = NEW(struct dispatcher);
    dispatcher->events = events;
    dispatcher->crew = (struct crew){is_lasting, cache_limit,
                                     is_lasting ? task_program_load() : PROGRAM_NOT_LOADED};
    TAILQ_INIT(&dispatcher->orders);
    dispatcher->turn = evtimer_new(events, on_turn, dispatcher);
    dispatcher->tick = evtimer_new(events, on_tick, dispatcher);
    dispatcher->tidy = event_new(events, -1, EV_PERSIST, on_tidy, &dispatcher->crew);
    struct timeval period = timeval_of(TIDY_EVERY);
    event_add(dispatcher->tidy, &period);
    return dispatcher;
}

void dispatcher_dismiss(struct dispatcher *dispatcher) {
    for (struct order *order = TAILQ_FIRST(&dispatcher->orders), *next; order; order = next) {
        next = TAILQ_NEXT(order, link);
        free_order(order);
    }
    crew_dismiss(&dispatcher->crew);
}

void dispatcher_free(struct dispatcher *dispatcher) {
    dispatcher_dismiss(dispatcher);
    crew_free(&dispatcher->crew);
    event_free(dispatcher->turn);
    event_free(dispatcher->tick);
    event_free(dispatcher->tidy);
    free(dispatcher);
}

static void list_processes(struct order *order, const struct request *request) {
    struct pid_list all = {0};
    for (size_t i = 0; i < request->pid_count; i++)
        vec_push(&all, request->pids[i]);
    for (size_t i = 0; i < request->names.count; i++) {
        size_t before = all.count;
        processes_named(request->names.items[i], &all);
        struct error error;
        error_set(&error, ERROR_NO_PROCESS, "no process is named \"%s\"", request->names.items[i]);
        if (all.count == before)
            response_encode_error(request->id, 0, &error, false, &order->errors);
    }
    struct map seen = {0};
    vec_each (pid, &all)
        if (!map_get(&seen, (uint64_t)*pid)) {
            map_put(&seen, (uint64_t)*pid, true);
            vec_push(&order->pids, *pid);
        }
    map_free(&seen);
    vec_free(&all);
}

struct order *dispatcher_submit(struct dispatcher *dispatcher, const struct request *request,
                                order_handler *handle, void *context) {
    struct order *order = NEW(struct order);
    *order = (struct order){.dispatcher = dispatcher,
                            .handle = handle,
                            .context = context,
                            .deadline = clock_now() + request->timeout};
    order->request = request_copy(request, &order->arena);
    list_processes(order, request);
    TAILQ_INSERT_TAIL(&dispatcher->orders, order, link);
    event_active(dispatcher->turn, EV_TIMEOUT, 0);
    return order;
}

void order_cancel(struct order *order) {
    order->handle = NULL;
    order->started = order->pids.count;
    take_turn_soon(order->dispatcher);
}
