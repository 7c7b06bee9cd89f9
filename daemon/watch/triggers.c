#include "daemon/watch/triggers.h"

#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/watch/dumps.h"
#include "proto/saved.h"
#include "snapshot/parts.h"

// However the services behave, watching costs no more snapshots than this.
#define SNAPSHOTS_PER_ROUND 2.0
#define SNAPSHOTS_AT_ONCE 256.0
#define BETWEEN_EXAMINATIONS (2 * SECOND)
#define EXAMINATION_TIME (2 * SECOND)

static void start_next(struct triggers *triggers);

static const struct service *service_of_task(const struct triggers *triggers) {
    return &triggers->watcher.config->services.items[triggers->task.service];
}

static void on_saved(void *context, const struct dump_outcome *outcome) {
    struct triggers *triggers = context;
    static const char *const verbs[] = {"saved", "it is saved already, in", "cannot save it:"};
    triggers->writer = NULL;
    log_line("process %d: %s %s", triggers->task.pid, verbs[outcome->result],
             outcome->detail.message);
    if (!triggers->task.is_stale) {
        struct service_counts *counts = &triggers->counts[triggers->task.service];
        counts->dumps[triggers->task.problem.trigger] += outcome->result == DUMP_SAVED;
        counts->dump_failures += outcome->result == DUMP_FAILED;
    }
    start_next(triggers);
}

static void save(struct triggers *triggers, const struct process *process) {
    const struct problem *problem = &triggers->task.problem;
    const char *service = service_of_task(triggers)->name;
    char *reason = alloc_format("saved for service %s: %s", service, problem->description);
    struct buffer file = {0};
    saved_encode_head(reason, &file);
    buffer_add(&file, triggers->answer.items, triggers->answer.count);
    struct dump dump = {service, problem->trigger, process->pid,
                        problem_fingerprint(problem, service, process), buffer_bytes(&file)};
    triggers->writer = dump_save(triggers->watcher.events, &triggers->watcher.config->dumps, &dump,
                                 on_saved, triggers);
    vec_free(&file);
    free(reason);
}

static void use_snapshot(struct triggers *triggers, const struct snapshot *snapshot) {
    const struct process *process = snapshot->processes.count ? *snapshot->processes.items : NULL;
    const struct error *error = snapshot->failures.count ? &snapshot->failures.items->error : NULL;
    struct service_counts *counts = &triggers->counts[triggers->task.service];
    counts->snapshots++;
    if (error && error->code != ERROR_NO_PROCESS) {
        counts->snapshot_failures++;
        log_refusal("service %s, process %d: %s", service_of_task(triggers)->name,
                    triggers->task.pid, error->message);
    }
    struct watched *watched = watcher_find(&triggers->watcher, triggers->task.pid);
    if (triggers->task.is_dump && process)
        save(triggers, process);
    else if (triggers->task.is_dump)
        counts->dump_failures++;
    else if (watched)
        learn_waits(watched, process, triggers->task.time);
}

static void on_responses(void *context, struct bytes responses, bool is_last) {
    struct triggers *triggers = context;
    buffer_add(&triggers->answer, responses.data, responses.size);
    if (!is_last)
        return;
    triggers->order = NULL;
    struct part_reader reader = {0};
    part_reader_feed(&reader, buffer_bytes(&triggers->answer));
    use_snapshot(triggers, &reader.snapshot);
    part_reader_free(&reader);
    vec_free(&triggers->answer);
    start_next(triggers);
}

static void take_snapshot(struct triggers *triggers, const struct watched *watched, bool is_dump) {
    triggers->task.pid = watched->identity.pid;
    triggers->task.service = (size_t)(watched->service - triggers->watcher.config->services.items);
    triggers->task.time = clock_now();
    triggers->task.is_dump = is_dump;
    triggers->task.is_stale = false;
    triggers->allowance--;
    struct request request = {.id = 1,
                              .timeout = is_dump ? DEFAULT_TIMEOUT : EXAMINATION_TIME,
                              .pids = &triggers->task.pid,
                              .pid_count = 1,
                              .stop = is_dump ? STOP_AUTO : STOP_NEVER,
                              .no_source = !is_dump,
                              .is_rare = true};
    triggers->order = dispatcher_submit(triggers->dispatcher, &(struct caller){geteuid()}, &request,
                                        on_responses, triggers);
}

// False if it needs no snapshot now.
static bool attend_to(struct triggers *triggers, struct watched *watched) {
    const struct config *config = triggers->watcher.config;
    const struct service *service = watched->service;
    // This comes first, or a deadlock might be saved as a wait for a lock.
    if (has_suspects(watched) && clock_now() - watched->examined_at > BETWEEN_EXAMINATIONS) {
        watched->examined_at = clock_now();
        take_snapshot(triggers, watched, false);
        return true;
    }
    for (struct problem *problem = &triggers->task.problem; next_problem(watched, problem);) {
        triggers->counts[service - config->services.items].problems[problem->trigger]++;
        log_line("service %s, process %d: %s", service->name, watched->identity.pid,
                 problem->description);
        if (config->dumps.directory && service->dump_on & 1 << problem->trigger) {
            take_snapshot(triggers, watched, true);
            return true;
        }
    }
    return false;
}

static void start_next(struct triggers *triggers) {
    const struct watcher *watcher = &triggers->watcher;
    if (triggers->order || triggers->writer || triggers->allowance < 1)
        return;
    for (size_t tried = 0; tried < watcher->watched.count; tried++) {
        struct watched *watched = watcher->watched.items[triggers->turn++ % watcher->watched.count];
        if (!watched->is_dropped && attend_to(triggers, watched))
            return;
    }
}

static void after_round(void *context) {
    struct triggers *triggers = context;
    triggers->allowance = MIN(triggers->allowance + SNAPSHOTS_PER_ROUND, SNAPSHOTS_AT_ONCE);
    start_next(triggers);
}

static void forget(struct triggers *triggers) {
    if (triggers->order)
        order_cancel(triggers->order);
    triggers->order = NULL;
    triggers->task.is_stale = true;
    vec_free(&triggers->answer);
    free(triggers->counts);
}

void triggers_restart(struct triggers *triggers) {
    forget(triggers);
    triggers->counts = NEW_ARRAY(struct service_counts, triggers->watcher.config->services.count);
    triggers->allowance = SNAPSHOTS_AT_ONCE;
    watcher_restart(&triggers->watcher);
}

void triggers_start(struct triggers *triggers, struct event_base *events,
                    const struct config *config, struct dispatcher *dispatcher) {
    *triggers = (struct triggers){{events, config, {after_round, triggers}}, dispatcher};
    triggers_restart(triggers);
}

void triggers_free(struct triggers *triggers) {
    forget(triggers);
    if (triggers->writer)
        dump_writer_abandon(triggers->writer);
    watcher_free(&triggers->watcher);
}
