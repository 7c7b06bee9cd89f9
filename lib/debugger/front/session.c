#include "debugger/front/session.h"

#include <inttypes.h>
#include <sys/random.h>

#include "debugger/front/desk.h"
#include "proto/debugger.h"
#include "proto/response.h"

// Each desk is two processes.
enum { SESSION_DESKS_MAX = SNAPSHOTS_MAX + 1, USER_DESKS_MAX = 64, ENDINGS_KEPT = 64 };
#define DESK_IDLE_MAX (100 * SECOND)

struct seat {
    struct desk *desk; // NULL if the seat is free
    char *key;         // what it was opened for; NULL once it only keeps its snapshots
    struct process_identity identity; // its directory is -1 unless the subject is a live process
    int64_t used_at;
};

struct handle {
    uint64_t number; // 0 if the slot is free
    struct seat *seat;
    unsigned rights;
    int64_t lifetime, used_at;
};

// The request that a desk is working on.
struct errand {
    struct seat *seat;   // NULL if there is none
    struct handle *used; // the snapshot that it reads or takes, or NULL
    uint64_t id;
    unsigned rights;
    int64_t deadline;
    bool is_retain;
    bool is_live; // it reads the process, not a snapshot
    order_handler *handle;
    void *context;
};

struct session {
    struct session_setup setup;
    struct seat seats[SESSION_DESKS_MAX];
    struct handle handles[SNAPSHOTS_MAX];
    struct ending {
        uint64_t number;
        const char *reason;
    } endings[ENDINGS_KEPT];
    size_t ending_count;
    struct errand errand;
    struct event *tidy;
};

#define each_of(item, array) \
    for (__typeof__(*(array)) *item = (array); item < (array) + COUNT_OF(array); item++)

static void note_ending(struct session *session, struct handle *handle, const char *reason) {
    session->endings[session->ending_count++ % ENDINGS_KEPT] =
        (struct ending){handle->number, reason};
    *handle = (struct handle){0};
}

static void vacate(struct session *session, struct seat *seat) {
    each_of (handle, session->handles)
        if (handle->seat == seat)
            note_ending(session, handle, "was lost when its worker crashed or was stopped");
    desk_close(seat->desk);
    close_fd(&seat->identity.directory);
    free(seat->key);
    *seat = (struct seat){0};
    --*session->setup.user_desks;
}

// Fills in which snapshots the seat has, and says whether there are any.
static bool list_handles(const struct session *session, const struct seat *seat,
                         struct desk_job *job) {
    size_t count = 0;
    each_of (handle, session->handles)
        if (handle->seat == seat)
            job->handles[count++] = handle->number;
    return count;
}

static bool is_spare(const struct session *session, const struct seat *seat) {
    return seat->desk && seat != session->errand.seat &&
           !list_handles(session, seat, &(struct desk_job){0});
}

static void end_snapshot(struct session *session, struct handle *handle, const char *reason) {
    struct seat *seat = handle->seat;
    note_ending(session, handle, reason);
    struct desk_job job = {0};
    list_handles(session, seat, &job);
    if (!seat->key && is_spare(session, seat))
        vacate(session, seat);
    else
        desk_send(seat->desk, job, (struct bytes){0});
}

static void expire(struct session *session) {
    int64_t now = clock_now();
    each_of (handle, session->handles)
        if (handle->number && handle != session->errand.used &&
            now - handle->used_at > handle->lifetime)
            end_snapshot(session, handle, "has expired");
}

static void on_tidy(evutil_socket_t socket, short what, void *context) {
    (void)socket, (void)what;
    struct session *session = context;
    expire(session);
    each_of (seat, session->seats)
        if (is_spare(session, seat) && (!seat->key || clock_now() - seat->used_at > DESK_IDLE_MAX))
            vacate(session, seat);
}

struct session *session_new(const struct session_setup *setup) {
    struct session *session = NEW(struct session);
    session->setup = *setup;
    session->tidy = event_new(setup->events, -1, EV_PERSIST, on_tidy, session);
    event_add(session->tidy, &(struct timeval){.tv_sec = 1});
    return session;
}

void session_free(struct session *session) {
    if (!session)
        return;
    each_of (seat, session->seats)
        if (seat->desk)
            vacate(session, seat);
    event_free(session->tidy);
    free(session);
}

bool session_is_busy(const struct session *session) {
    return session->errand.seat;
}

// The process may have changed its owner, program or cgroup, and the rules may have been reloaded.
static bool still_has(const struct session *session, const struct seat *seat, unsigned rights,
                      bool may_be_gone, struct error *error) {
    struct process_identity now = seat->identity;
    if (session->setup.is_owner)
        return true;
    if (!process_refresh(&now))
        return may_be_gone || fail_as(error, ERROR_NO_PROCESS, "the process has exited");
    return caller_rights(&session->setup.caller, &now, rights, OCCASION_ANSWER, error);
}

// `error` is NULL for an answer that says only `done`.
static void conclude(const struct errand *errand, const struct error *error) {
    struct buffer out = {0};
    response_encode_last(errand->id, error, &out);
    errand->handle(errand->context, buffer_bytes(&out), true);
    vec_free(&out);
}

static void stop_using(struct seat *seat) {
    free(seat->key);
    seat->key = NULL;
}

static void on_reply(void *context, struct desk *desk, const struct desk_reply *reply,
                     struct bytes responses) {
    struct session *session = context;
    struct seat *seat = session->seats;
    while (seat->desk != desk)
        seat++;
    if (seat != session->errand.seat) // an idle worker has died
        return vacate(session, seat);
    struct errand errand = session->errand;
    session->errand = (struct errand){0};
    struct error error = {ERROR_OTHER, "the worker that was reading it died"};
    if (clock_now() > errand.deadline)
        error = (struct error){ERROR_TIMEOUT, "timed out while reading its files"};
    bool ok = reply && (!errand.is_live || still_has(session, seat, errand.rights, false, &error));
    if (errand.used)
        errand.used->used_at = clock_now();
    if (!reply)
        vacate(session, seat);
    else if (reply->has_lost_source)
        stop_using(seat);
    if (reply && errand.is_retain && (!ok || reply->has_failed || !errand.handle))
        end_snapshot(session, errand.used, "was never handed over");
    if (!errand.handle)
        session->setup.on_idle(session->setup.context);
    else if (ok)
        errand.handle(errand.context, responses, true);
    else
        conclude(&errand, &error);
}

void session_cancel(struct session *session) {
    session->errand.handle = NULL;
}

static struct seat *free_seat(struct session *session, struct error *error) {
    struct seat *vacant = NULL, *oldest = NULL;
    each_of (seat, session->seats)
        if (!seat->desk)
            vacant = seat;
        else if (is_spare(session, seat) && (!oldest || seat->used_at < oldest->used_at))
            oldest = seat;
    if (vacant && *session->setup.user_desks < USER_DESKS_MAX)
        return vacant;
    if (oldest)
        vacate(session, oldest);
    else
        error_set(error, ERROR_LIMIT,
                  "too many processes and cores are being debugged: the most for one user is %d",
                  USER_DESKS_MAX);
    return oldest;
}

// Takes over the identity's directory, on success. `key` is copied.
static struct seat *open_seat(struct session *session, const char *key, struct desk_setup setup,
                              struct error *error) {
    struct seat *seat = free_seat(session, error);
    setup.events = session->setup.events;
    setup.crew = session->setup.crew;
    setup.handle = on_reply;
    setup.context = session;
    if (!seat || !(seat->desk = desk_open(&setup, error)))
        return NULL;
    seat->key = key ? alloc_format("%s", key) : NULL;
    seat->identity = setup.identity ? *setup.identity : (struct process_identity){.directory = -1};
    ++*session->setup.user_desks;
    return seat;
}

static struct seat *seat_with(struct session *session, const char *key) {
    each_of (seat, session->seats)
        if (seat->key && strcmp(seat->key, key) == 0)
            return seat;
    return NULL;
}

// An owner's quick requests skip the look at the process's credentials.
static bool still_serves(const struct session *session, const struct seat *seat, bool is_retain) {
    struct process_identity now = seat->identity;
    if (session->setup.is_owner && !is_retain)
        return process_exists(&now);
    return process_refresh(&now) && now.credentials == seat->identity.credentials;
}

static bool route_to_process(struct session *session, const struct request *request,
                             const char *key, struct errand *errand, struct error *error) {
    struct seat *seat = seat_with(session, key);
    if (seat && !still_serves(session, seat, errand->is_retain)) {
        stop_using(seat);
        seat = NULL;
    }
    struct process_identity identity = {.directory = -1};
    if (!seat && !process_identify(*request->pids, &identity, error))
        return false;
    errand->is_live = true;
    errand->rights =
        caller_rights(&session->setup.caller, seat ? &seat->identity : &identity, errand->rights,
                      !seat || errand->is_retain ? OCCASION_START : OCCASION_ANSWER, error);
    struct desk_setup setup = {.identity = &identity, .debug_dirs = request->debug_dirs};
    errand->seat = errand->rights ? seat ?: open_seat(session, key, setup, error) : NULL;
    if (!errand->seat)
        close_fd(&identity.directory);
    return errand->seat;
}

static bool route_to_files(struct session *session, const struct decoded_request *request,
                           const char *key, struct errand *errand, struct error *error) {
    if (!session->setup.is_owner)
        return fail_as(error, ERROR_PERMISSION,
                       "permission denied: a grant does not let you name files for the daemon to "
                       "open");
    const WIRE(DebuggerRequest) *asked = request->debugger;
    struct arena arena = {0};
    struct desk_setup setup = {.debug_dirs = request->snapshot.debug_dirs};
    bool is_core = asked->subject_case == SUBJECT(CORE);
    if (is_core)
        setup.paths = (struct core_paths){wire_text(&arena, asked->core->path),
                                          wire_text(&arena, asked->core->executable)};
    setup.paths.sysroot =
        wire_text(&arena, is_core ? asked->core->sysroot : asked->module_list->sysroot);
    errand->rights = RIGHTS_ALL;
    errand->seat = is_core ? open_seat(session, NULL, setup, error)
                           : seat_with(session, key) ?: open_seat(session, key, setup, error);
    arena_free(&arena);
    return errand->seat;
}

static bool refuse_handle(const struct session *session, uint64_t number, struct error *error) {
    each_of (ending, session->endings)
        if (number && ending->number == number)
            return fail_as(error, ERROR_BAD_REQUEST, "snapshot %#" PRIx64 " %s", number,
                           ending->reason);
    return fail_as(error, ERROR_BAD_REQUEST,
                   "this connection has no snapshot %#" PRIx64
                   ": a snapshot belongs to the connection that took it",
                   number);
}

static struct handle *handle_with(struct session *session, uint64_t number) {
    each_of (handle, session->handles)
        if (handle->number == number)
            return handle;
    return NULL;
}

static bool route_to_snapshot(struct session *session, const WIRE(DebuggerRequest) *asked,
                              struct errand *errand, struct error *error) {
    struct handle *handle = asked->snapshot ? handle_with(session, asked->snapshot) : NULL;
    if (!handle)
        return refuse_handle(session, asked->snapshot, error);
    unsigned missing = errand->rights & ~handle->rights;
    if (missing)
        return fail_as(error, ERROR_PERMISSION,
                       "permission denied: this needs \"allow = %s\" in your grant",
                       right_name(missing));
    if (asked->action_case != ACTION(RELEASE) &&
        !still_has(session, handle->seat, errand->rights, true, error))
        return false;
    errand->used = handle;
    errand->seat = handle->seat;
    errand->rights = handle->rights;
    return true;
}

static bool route(struct session *session, const struct decoded_request *request,
                  struct errand *errand, struct error *error) {
    const WIRE(DebuggerRequest) *asked = request->debugger;
    if (asked->subject_case == SUBJECT(SNAPSHOT))
        return route_to_snapshot(session, asked, errand, error);
    if (errand->is_retain && !(errand->used = handle_with(session, 0)))
        return fail_as(error, ERROR_LIMIT,
                       "too many snapshots: the most for one connection is %d, so release one",
                       SNAPSHOTS_MAX);
    struct buffer key = {0};
    if (asked->subject_case == SUBJECT(PID))
        buffer_decimal(&key, (uint64_t)asked->pid);
    else if (asked->subject_case == SUBJECT(MODULE_LIST))
        buffer_hex(&key, (struct bytes){asked->module_list->sysroot.data,
                                        asked->module_list->sysroot.len});
    buffer_char(&key, asked->subject_case == SUBJECT(PID) ? 'p' : 'f');
    for (size_t i = 0; i < request->snapshot.debug_dirs.count; i++) {
        const char *dir = request->snapshot.debug_dirs.items[i];
        buffer_format(&key, " %zu:%s", strlen(dir), dir);
    }
    bool ok =
        asked->subject_case == SUBJECT(PID)
            ? route_to_process(session, &request->snapshot, buffer_string(&key), errand, error)
            : route_to_files(session, request, buffer_string(&key), errand, error);
    vec_free(&key);
    return ok;
}

// Another connection's number then matches none of this one's, rather than the wrong one.
static uint64_t random_number(void) {
    uint64_t number = (uint64_t)clock_now();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    return number | 1;
}

void session_submit(struct session *session, const struct decoded_request *request,
                    struct bytes body, order_handler *handle, void *context) {
    const WIRE(DebuggerRequest) *asked = request->debugger;
    struct errand errand = {.id = request->snapshot.id,
                            .rights = debugger_rights_needed(asked, &request->snapshot),
                            .deadline = clock_now() + request->snapshot.timeout,
                            .is_retain = asked->action_case == ACTION(RETAIN),
                            .handle = handle,
                            .context = context};
    struct error error;
    expire(session);
    if (!route(session, request, &errand, &error))
        return conclude(&errand, &error);
    if (asked->action_case == ACTION(RELEASE)) {
        end_snapshot(session, errand.used, "was released");
        return conclude(&errand, NULL);
    }
    struct desk_job job = {errand.deadline, .rights = errand.rights};
    if (errand.is_retain) {
        uint32_t lifetime = asked->retain->lifetime_ms;
        *errand.used = (struct handle){job.new_handle = random_number(), errand.seat, errand.rights,
                                       lifetime ? lifetime * MILLISECOND : DEFAULT_LIFETIME};
    }
    list_handles(session, errand.seat, &job);
    errand.seat->used_at = clock_now();
    session->errand = errand;
    desk_send(errand.seat->desk, job, body);
}
