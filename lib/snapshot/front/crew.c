#include "snapshot/front/crew.h"

#include <poll.h>
#include <unistd.h>

enum { CAPTURERS_MAX = 256 };
#define CAPTURER_IDLE_MAX (100 * SECOND)
#define WORKER_IDLE_MAX (900 * SECOND)

// Order does not matter in these lists.
#define REMOVE(vec, item)                        \
    vec_each (at_, vec)                          \
        if (*at_ == (item)) {                    \
            *at_ = (vec)->items[--(vec)->count]; \
            break;                               \
        }

static void retire_capturer(struct crew *crew, struct capturer *capturer, bool may_be_stuck) {
    child_kill(&crew->graveyard, capturer->child, may_be_stuck);
    REMOVE(&crew->capturers, capturer)
    vec_each (worker, &crew->workers)
        if ((*worker)->child == capturer->last_worker)
            vec_push(&(*worker)->retired, capturer->serial);
    for (size_t i = 0; i < CHANNEL_COUNT; i++)
        close_fd(&capturer->channels[i]);
    close_fd(&capturer->identity.directory);
    free(capturer->debug_dirs);
    free(capturer);
}

static void retire_worker(struct crew *crew, struct worker *worker, bool may_be_stuck) {
    child_kill(&crew->graveyard, worker->child, may_be_stuck);
    REMOVE(&crew->workers, worker)
    close_fd(&worker->socket);
    vec_free(&worker->retired);
    free(worker);
}

// An idle child has nothing to say, so a readable socket means that it has died.
static bool has_died(int socket) {
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 0) != 0;
}

static char *join(const struct text_list *texts) {
    struct buffer joined = {0};
    for (size_t i = 0; i < texts->count; i++)
        buffer_format(&joined, "%zu:%s", strlen(texts->items[i]), texts->items[i]);
    return buffer_string(&joined);
}

static struct capturer *capturer_of(const struct crew *crew, pid_t pid) {
    vec_each (capturer, &crew->capturers)
        if ((*capturer)->identity.pid == pid && !(*capturer)->is_recording)
            return *capturer;
    return NULL;
}

static bool still_serves(const struct capturer *capturer, const struct process_identity *identity,
                         const char *debug_dirs) {
    return capturer->identity.credentials == identity->credentials &&
           strcmp(capturer->debug_dirs, debug_dirs) == 0 && process_exists(&capturer->identity) &&
           !has_died(capturer->channels[CHANNEL_THREADS]);
}

static void make_room_for_capturer(struct crew *crew) {
    struct capturer *oldest = NULL;
    vec_each (capturer, &crew->capturers)
        if (!(*capturer)->is_busy && (!oldest || (*capturer)->used_at < oldest->used_at))
            oldest = *capturer;
    if (oldest && crew->capturers.count >= CAPTURERS_MAX)
        retire_capturer(crew, oldest, false);
}

// Takes over the identity's directory if it starts a new one.
static struct capturer *hire_capturer(struct crew *crew, struct process_identity *identity,
                                      const struct request *request, struct error *error) {
    const struct text_list *debug_dirs = &request->debug_dirs;
    bool is_recording = request->recording.rate;
    struct capturer *known = is_recording ? NULL : capturer_of(crew, identity->pid);
    struct capturer fresh = {.identity = *identity,
                             .debug_dirs = join(debug_dirs),
                             .is_for_one_job = is_recording || request->is_rare,
                             .is_recording = is_recording};
    bool keeps_files = is_recording || (crew->is_lasting && !request->is_rare);
    if (known && still_serves(known, identity, fresh.debug_dirs)) {
        free(fresh.debug_dirs);
        return known;
    }
    if (known)
        retire_capturer(crew, known, false);
    make_room_for_capturer(crew);
    fresh.child = child_start_capturer(
        &(struct capturer_setup){*identity, *debug_dirs, crew->task_program, keeps_files},
        fresh.channels, error);
    if (fresh.child < 0) {
        free(fresh.debug_dirs);
        return NULL;
    }
    fresh.serial = ++crew->last_serial;
    identity->directory = -1;
    vec_push(&crew->capturers, NEW(struct capturer));
    return memcpy(*vec_last(&crew->capturers), &fresh, sizeof fresh);
}

// Best is the one that knows the process, then the one with the warmest caches.
static struct worker *idle_worker(const struct crew *crew, const struct process_identity *process,
                                  bool for_any_user) {
    const struct capturer *capturer = capturer_of(crew, process->pid);
    struct worker *best = NULL;
    vec_each (at, &crew->workers) {
        struct worker *worker = *at;
        if (worker->is_busy || (!for_any_user && worker->target_uid != process->uid))
            continue;
        if (capturer && worker->child == capturer->last_worker)
            return worker;
        if (!best || worker->used_at > best->used_at)
            best = worker;
    }
    return best;
}

static struct worker *hire_worker(struct crew *crew, const struct process_identity *process,
                                  struct error *error) {
    struct worker *worker;
    while ((worker = idle_worker(crew, process, false)) && has_died(worker->socket))
        retire_worker(crew, worker, false);
    if (worker)
        return worker;
    if (crew->workers.count == WORKERS_MAX)
        retire_worker(crew, idle_worker(crew, process, true), false);
    struct worker fresh = {.target_uid = process->uid};
    fresh.child = child_start_worker(crew->cache_limit, &fresh.socket, error);
    if (fresh.child < 0)
        return NULL;
    vec_push(&crew->workers, NEW(struct worker));
    return memcpy(*vec_last(&crew->workers), &fresh, sizeof fresh);
}

bool crew_must_wait(const struct crew *crew, pid_t pid, const struct request *request) {
    const struct capturer *capturer = request->recording.rate ? NULL : capturer_of(crew, pid);
    return crew->busy_teams == WORKERS_MAX || (capturer && capturer->is_busy);
}

bool crew_hire(struct crew *crew, struct process_identity *identity, const struct request *request,
               struct team *team, struct error *error) {
    if (request->recording.rate && crew->recordings == RECORDINGS_MAX)
        return fail_as(error, ERROR_LIMIT, "too many processes are being recorded: the most is %d",
                       RECORDINGS_MAX);
    // A new worker takes the longer to get ready.
    team->worker = hire_worker(crew, identity, error);
    team->capturer = team->worker ? hire_capturer(crew, identity, request, error) : NULL;
    if (!team->capturer)
        return false;
    team->capturer->is_busy = team->worker->is_busy = true;
    team->capturer->last_worker = team->worker->child;
    crew->busy_teams++;
    crew->jobs++;
    crew->recordings += team->capturer->is_recording;
    // Ctrl-C goes to a whole process group, and they must outlive it to hand over the last samples.
    if (team->capturer->is_recording && !crew->is_lasting) {
        setpgid(team->capturer->child, 0);
        setpgid(team->worker->child, 0);
    }
    return true;
}

void crew_release(struct crew *crew, struct team team, bool is_capturer_lost, bool is_worker_lost) {
    team.capturer->is_busy = team.worker->is_busy = false;
    crew->busy_teams--;
    crew->recordings -= team.capturer->is_recording;
    crew->lost_workers += is_worker_lost;
    team.capturer->used_at = team.worker->used_at = clock_now();
    if (is_capturer_lost || !crew->is_lasting || team.capturer->is_for_one_job)
        retire_capturer(crew, team.capturer, is_capturer_lost);
    if (is_worker_lost)
        retire_worker(crew, team.worker, true);
    graveyard_collect(&crew->graveyard, false);
}

void crew_tidy(struct crew *crew) {
    int64_t now = clock_now();
    for (size_t i = crew->capturers.count; i--;) {
        struct capturer *capturer = crew->capturers.items[i];
        if (!capturer->is_busy &&
            (now - capturer->used_at > CAPTURER_IDLE_MAX || !process_exists(&capturer->identity) ||
             has_died(capturer->channels[CHANNEL_THREADS])))
            retire_capturer(crew, capturer, false);
    }
    for (size_t i = crew->workers.count; i--;) {
        struct worker *worker = crew->workers.items[i];
        if (!worker->is_busy &&
            (now - worker->used_at > WORKER_IDLE_MAX || has_died(worker->socket)))
            retire_worker(crew, worker, false);
    }
    graveyard_collect(&crew->graveyard, false);
}

void crew_dismiss(struct crew *crew) {
    while (crew->capturers.count)
        retire_capturer(crew, crew->capturers.items[0], crew->capturers.items[0]->is_busy);
    while (crew->workers.count)
        retire_worker(crew, crew->workers.items[0], crew->workers.items[0]->is_busy);
}

void crew_free(struct crew *crew) {
    crew_dismiss(crew);
    graveyard_collect(&crew->graveyard, true);
    vec_free(&crew->graveyard.graves);
    vec_free(&crew->capturers);
    vec_free(&crew->workers);
    close_fd(&crew->task_program);
}
