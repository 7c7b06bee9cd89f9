#include "snapshot/front/dispatcher.h"

#include "base/parallel.h"
#include "snapshot/front/order.h"

// How often waiting orders are looked at, and how often an idle crew.
#define TICK (20 * MILLISECOND)
#define TIDY_EVERY (2 * SECOND)
// One user's orders get this long before the next user's, and the event loop, have their turn.
#define TURN_TIME MILLISECOND
// A user gets few jobs at a time, and more only as those turn out to be slow.
#define YOUNG_JOB (50 * MILLISECOND)
enum { YOUNG_JOBS_MAX = 2 * PARALLEL_MAX, USER_JOBS_MAX = WORKERS_MAX / 2 };

// The orders of one user.
struct queue {
    TAILQ_ENTRY(queue) link;
    uid_t uid;
    TAILQ_HEAD(, order) orders; // oldest first
};

struct dispatcher {
    struct workshop workshop;
    TAILQ_HEAD(, queue) queues; // the one that was served last comes last
    struct event *tick, *tidy;
};

// Runs with `item` at each item of a list in turn, which may be removed meanwhile.
#define list_each(item, list)                                                     \
    for (__typeof__(*TAILQ_FIRST(list)) *item = TAILQ_FIRST(list), *after_##item; \
         item && (after_##item = TAILQ_NEXT(item, link), true); item = after_##item)

// How many more jobs the user may start.
static size_t allowance(const struct queue *queue) {
    size_t all = 0, young = 0;
    int64_t now = clock_now();
    list_each (order, &queue->orders)
        vec_each (running, &order->jobs) {
            if (!order->takes_turns)
                break;
            all++;
            young += now - running->started_at < YOUNG_JOB;
        }
    return MIN(USER_JOBS_MAX - all, YOUNG_JOBS_MAX - young);
}

// Whether it started a job.
static bool serve(struct workshop *workshop, struct queue *queue) {
    size_t allowed = allowance(queue), started = 0;
    int64_t end = clock_now() + TURN_TIME;
    bool has_time = true;
    list_each (order, &queue->orders) {
        for (size_t jobs = order->jobs.count; has_time && order_advance(order, started < allowed);
             jobs = order->jobs.count) {
            started += order->jobs.count - jobs;
            has_time = clock_now() < end;
        }
        if (order_report(order)) {
            TAILQ_REMOVE(&queue->orders, order, link);
            order_free(order);
        }
    }
    if (!has_time)
        event_add(workshop->turn, &(struct timeval){0});
    return started;
}

static bool is_waiting(const struct queue *queue) {
    list_each (order, &queue->orders)
        if (order_is_waiting(order))
            return true;
    return false;
}

static void on_turn(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct dispatcher *dispatcher = context;
    struct queue *first_served = NULL;
    bool any_waiting = false;
    list_each (queue, &dispatcher->queues) {
        if (serve(&dispatcher->workshop, queue) && !first_served)
            first_served = queue;
        any_waiting |= is_waiting(queue);
    }
    if (first_served) {
        TAILQ_REMOVE(&dispatcher->queues, first_served, link);
        TAILQ_INSERT_TAIL(&dispatcher->queues, first_served, link);
    }
    struct timeval tick = timeval_of(TICK);
    if (any_waiting && !evtimer_pending(dispatcher->tick, NULL))
        event_add(dispatcher->tick, &tick);
}

static void on_tick(evutil_socket_t fd, short what, void *context) {
    struct dispatcher *dispatcher = context;
    list_each (queue, &dispatcher->queues)
        list_each (order, &queue->orders)
            vec_each (running, &order->jobs)
                running->is_stalled = job_is_stalled(running->job);
    on_turn(fd, what, context);
}

static void drop_empty_queues(struct dispatcher *dispatcher) {
    list_each (queue, &dispatcher->queues)
        if (TAILQ_EMPTY(&queue->orders)) {
            TAILQ_REMOVE(&dispatcher->queues, queue, link);
            free(queue);
        }
}

static void on_tidy(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct dispatcher *dispatcher = context;
    crew_tidy(&dispatcher->workshop.crew);
    drop_empty_queues(dispatcher);
}

struct dispatcher *dispatcher_new(struct event_base *events, bool is_lasting, size_t cache_limit) {
    struct dispatcher *dispatcher = NEW(struct dispatcher);
    dispatcher->workshop = (struct workshop){
        events,
        {is_lasting, cache_limit, is_lasting ? task_program_load() : PROGRAM_NOT_LOADED},
        evtimer_new(events, on_turn, dispatcher)};
    TAILQ_INIT(&dispatcher->queues);
    dispatcher->tick = evtimer_new(events, on_tick, dispatcher);
    dispatcher->tidy = event_new(events, -1, EV_PERSIST, on_tidy, dispatcher);
    struct timeval period = timeval_of(TIDY_EVERY);
    event_add(dispatcher->tidy, &period);
    return dispatcher;
}

struct crew *dispatcher_crew(struct dispatcher *dispatcher) {
    return &dispatcher->workshop.crew;
}

void dispatcher_dismiss(struct dispatcher *dispatcher) {
    list_each (queue, &dispatcher->queues) {
        list_each (order, &queue->orders)
            order_free(order);
        TAILQ_INIT(&queue->orders);
    }
    drop_empty_queues(dispatcher);
    crew_dismiss(&dispatcher->workshop.crew);
}

void dispatcher_free(struct dispatcher *dispatcher) {
    dispatcher_dismiss(dispatcher);
    crew_free(&dispatcher->workshop.crew);
    event_free(dispatcher->workshop.turn);
    event_free(dispatcher->tick);
    event_free(dispatcher->tidy);
    free(dispatcher);
}

// A user who had nothing waiting goes first.
static struct queue *queue_of(struct dispatcher *dispatcher, uid_t uid) {
    list_each (queue, &dispatcher->queues)
        if (queue->uid == uid)
            return queue;
    struct queue *queue = NEW(struct queue);
    queue->uid = uid;
    TAILQ_INIT(&queue->orders);
    TAILQ_INSERT_HEAD(&dispatcher->queues, queue, link);
    return queue;
}

struct order *dispatcher_submit(struct dispatcher *dispatcher, const struct caller *caller,
                                const struct request *request, order_handler *handle,
                                void *context) {
    struct order *order = order_new(&dispatcher->workshop, caller, request, handle, context);
    struct queue *queue = queue_of(dispatcher, caller->uid);
    TAILQ_INSERT_TAIL(&queue->orders, order, link);
    event_active(dispatcher->workshop.turn, EV_TIMEOUT, 0);
    return order;
}

struct dispatcher_counts dispatcher_counts(const struct dispatcher *dispatcher) {
    const struct crew *crew = &dispatcher->workshop.crew;
    return (struct dispatcher_counts){crew->workers.count, crew->capturers.count, crew->recordings,
                                      crew->jobs, crew->lost_workers};
}
