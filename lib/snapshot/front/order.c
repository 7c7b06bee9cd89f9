#include "snapshot/front/order.h"

#include "base/parallel.h"
#include "proto/response.h"
#include "snapshot/front/listing.h"

// A second try, without symbols, gets this long even when the request's time is up.
#define BARE_TIME (400 * MILLISECOND)

#define FAMILY_CHECK (20 * MILLISECOND)

// A further job of a recording is for a child, or for a process that has called exec.
enum { HAS_JOB = 1, NEEDS_BARE_JOB, NEEDS_FURTHER_JOB };

static void ask_for_job(struct order *order, pid_t pid, uintptr_t state) {
    if (order->started == order->pids.count)
        order->started = order->pids.count = 0;
    map_put(&order->taken, (uint64_t)pid, state);
    vec_push(&order->pids, pid);
}

static void on_family_timer(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct order *order = context;
    struct pid_list children = {0};
    if (order->jobs.count && clock_now() < order->end)
        family_grow(&order->family, &children);
    vec_each (child, &children)
        ask_for_job(order, *child, NEEDS_FURTHER_JOB);
    if (children.count)
        event_active(order->workshop->turn, EV_TIMEOUT, 0);
    vec_free(&children);
}

// A recording never waits for its turn, so it cannot be late.
static void plan_recording(struct order *order) {
    const struct recording *recording = &order->request.recording;
    order->takes_turns = false;
    order->deadline = NO_DEADLINE;
    if (recording->duration)
        order->end = clock_now() + recording->duration;
    if (!recording->follows_children)
        return;
    struct timeval period = timeval_of(FAMILY_CHECK);
    order->family_timer =
        event_new(order->workshop->events, -1, EV_PERSIST, on_family_timer, order);
    event_add(order->family_timer, &period);
}

struct order *order_new(struct workshop *workshop, const struct caller *caller,
                        const struct request *request, order_handler *handle, void *context) {
    struct order *order = NEW(struct order);
    *order = (struct order){.workshop = workshop,
                            .caller = *caller,
                            .handle = handle,
                            .context = context,
                            .takes_turns = true,
                            .deadline = clock_now() + request->timeout,
                            .end = NO_DEADLINE};
    order->request = request_copy(request, &order->arena);
    if (request->recording.rate)
        plan_recording(order);
    return order;
}

void order_free(struct order *order) {
    vec_each (running, &order->jobs)
        job_abort(running->job);
    if (order->family_timer)
        event_free(order->family_timer);
    family_free(&order->family);
    vec_free(&order->jobs);
    vec_free(&order->pids);
    vec_free(&order->errors);
    map_free(&order->taken);
    arena_free(&order->arena);
    free(order);
}

static void start_no_more(struct order *order) {
    order->is_listed = true;
    order->started = order->pids.count;
    order->end = 0;
    vec_each (running, &order->jobs)
        job_hurry(running->job);
    event_add(order->workshop->turn, &(struct timeval){0});
}

void order_cancel(struct order *order) {
    order->handle = NULL;
    order->caller.judge = NULL; // its context may go
    start_no_more(order);
}

bool order_finish(struct order *order) {
    if (!order->request.recording.rate)
        return false;
    start_no_more(order);
    return true;
}

static void add_error(struct order *order, pid_t pid, const struct error *error) {
    if (error->code != ERROR_NO_PROCESS ||
        map_get(&order->taken, (uint64_t)pid) != NEEDS_FURTHER_JOB)
        response_encode_error(order->request.id, pid, error, false, &order->errors);
}

static void on_job_progressed(void *context, struct bytes responses) {
    struct order *order = context;
    if (order->handle)
        order->handle(order->context, responses, false);
}

static void on_job_finished(void *context, struct job *job, struct bytes responses,
                            enum job_end end) {
    struct order *order = context;
    struct running_job *running = order->jobs.items;
    while (running->job != job)
        running++;
    // Debug information is where a worker is likeliest to crash or hang.
    if (clock_now() < order->end && end == JOB_LOST_WORKER && !running->is_bare)
        ask_for_job(order, running->pid, NEEDS_BARE_JOB);
    else
        on_job_progressed(order, responses);
    if (clock_now() < order->end && end == JOB_WANTS_SUCCESSOR)
        ask_for_job(order, running->pid, NEEDS_FURTHER_JOB);
    *running = order->jobs.items[--order->jobs.count];
    event_active(order->workshop->turn, EV_TIMEOUT, 0);
}

// Jobs that only wait for their targets do not count, so that they hold up no others.
static bool has_room(const struct order *order) {
    size_t working = 0;
    vec_each (running, &order->jobs)
        working += !running->is_stalled;
    return !working || working < MIN(usable_processors(), PARALLEL_MAX);
}

static bool start_job(struct order *order, struct process_identity *process, struct error *error) {
    uintptr_t state = map_get(&order->taken, (uint64_t)process->pid);
    if (state == HAS_JOB) // named again, by one of its threads
        return true;
    struct job_setup setup = {.events = order->workshop->events,
                              .crew = &order->workshop->crew,
                              .request = &order->request,
                              .caller = &order->caller,
                              .deadline = order->deadline,
                              .is_bare = state == NEEDS_BARE_JOB,
                              .is_optional = state == NEEDS_FURTHER_JOB,
                              .progressed = on_job_progressed,
                              .finished = on_job_finished,
                              .context = order};
    if (setup.is_bare)
        setup.deadline = MAX(setup.deadline, clock_now() + BARE_TIME);
    if (order->request.recording.duration)
        setup.duration =
            state ? MAX(order->end - clock_now(), 1) : order->request.recording.duration;
    setup.rights = caller_rights(&order->caller, process, rights_needed(&order->request),
                                 OCCASION_START, error);
    if (!setup.rights || !crew_hire(setup.crew, process, &order->request, &setup.team, error))
        return false;
    map_put(&order->taken, (uint64_t)process->pid, HAS_JOB);
    if (order->family_timer)
        family_add(&order->family, process->pid);
    vec_push(&order->jobs,
             {job_start(&setup), process->pid, clock_now(), .is_bare = setup.is_bare});
    return true;
}

static bool crew_is_busy(const struct order *order, pid_t pid) {
    return crew_must_wait(&order->workshop->crew, pid, &order->request);
}

// False if it must wait.
static bool take_up(struct order *order, pid_t pid, bool may_start, bool is_late) {
    bool must_wait = !may_start || crew_is_busy(order, pid);
    if (is_late && (must_wait || map_get(&order->taken, (uint64_t)pid) != NEEDS_BARE_JOB)) {
        add_error(order, pid,
                  &(struct error){ERROR_TIMEOUT, "timed out while waiting behind other work"});
        return true;
    }
    if (must_wait)
        return false;
    struct error error;
    struct process_identity process = {.directory = -1};
    bool exists = process_identify(pid, &process, &error);
    must_wait = exists && crew_is_busy(order, process.pid); // `pid` may be a thread's id
    if (!exists || (!must_wait && !start_job(order, &process, &error)))
        add_error(order, pid, &error);
    close_fd(&process.directory);
    return !must_wait;
}

bool order_advance(struct order *order, bool may_start) {
    if (!order->is_listed) {
        list_processes(&order->request, &order->caller, &order->pids, &order->errors);
        order->is_listed = true;
        return true;
    }
    if (!order_is_waiting(order))
        return false;
    bool is_late = clock_now() > order->deadline;
    may_start = !order->takes_turns || (may_start && has_room(order));
    pid_t *pids = order->pids.items;
    for (size_t i = order->started; i < order->pids.count && (may_start || is_late); i++) {
        pid_t pid = pids[i];
        if (take_up(order, pid, may_start, is_late)) {
            pids[i] = pids[order->started];
            pids[order->started++] = pid;
            return true;
        }
    }
    return false;
}

bool order_report(struct order *order) {
    bool is_last = !order_is_waiting(order) && !order->jobs.count;
    if (is_last)
        response_encode_done(order->request.id, &order->errors);
    if (order->handle && order->errors.count)
        order->handle(order->context, buffer_bytes(&order->errors), is_last);
    order->errors.count = 0;
    return is_last;
}
