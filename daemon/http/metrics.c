#include "daemon/http/metrics.h"

#include <fcntl.h>
#include <inttypes.h>

#include "target/live/kernel/procfs.h"

// One service at this moment.
struct figures {
    uint64_t processes, deadlocks, threads[STATE_COUNT], stuck[TRIGGER_COUNT];
    struct service_counts counts;
};

static void describe(struct buffer *out, const char *name, const char *help) {
    size_t length = strlen(name);
    bool is_counter =
        length > strlen("_total") && !strcmp(name + length - strlen("_total"), "_total");
    buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                  is_counter ? "counter" : "gauge");
}

static void single(struct buffer *out, const char *name, const char *help, double value) {
    describe(out, name, help);
    buffer_format(out, "%s %.15g\n", name, value);
}

static void write_process(const struct site *site, struct buffer *out) {
    struct buffer status = {0};
    read_file_at(AT_FDCWD, "/proc/self/status", &status);
    single(out, "process_start_time_seconds", "When the daemon started.",
           (double)site->start_time / 1e9);
    single(out, "process_cpu_seconds_total", "CPU time of the daemon, without its helpers.",
           (double)clock_read(CLOCK_PROCESS_CPUTIME_ID) / 1e9);
    single(out, "process_resident_memory_bytes", "Memory of the daemon, without its helpers.",
           (double)(strtoull(status_field(buffer_string(&status), "VmRSS"), NULL, 10) * KIB));
    vec_free(&status);
}

static void write_health(const struct site *site, struct buffer *out) {
    struct dispatcher_counts counts = dispatcher_counts(site->server->dispatcher);
    describe(out, "stackpeek_build_info", "The daemon's version.");
    buffer_text(out, "stackpeek_build_info{version=\"" STACKPEEK_VERSION "\"} 1\n");
    single(out, "stackpeek_config_last_reload_successful",
           "Whether the configuration in use is that of the last reload.",
           !site->server->has_bad_config);
    single(out, "stackpeek_clients", "Connections to the socket.",
           (double)site->server->accounts.connections);
    single(out, "stackpeek_workers", "Worker processes.", (double)counts.workers);
    single(out, "stackpeek_capturers", "Capturer processes.", (double)counts.capturers);
    single(out, "stackpeek_recordings", "Processes that are being recorded.",
           (double)counts.recordings);
    single(out, "stackpeek_jobs_total", "Snapshots and recordings of single processes.",
           (double)counts.jobs);
    single(out, "stackpeek_workers_lost_total", "Workers that crashed or hung.",
           (double)counts.lost_workers);
    single(out, "stackpeek_watch_rounds_total", "Polls of all watched processes.",
           (double)site->triggers->watcher.rounds);
    describe(out, "stackpeek_http_responses_total", "HTTP responses by status.");
    for (int status = 0; status < HTTP_STATUS_LIMIT; status++)
        if (site->responses[status])
            buffer_format(out, "stackpeek_http_responses_total{code=\"%d\"} %" PRIu64 "\n", status,
                          site->responses[status]);
}

static void count_process(struct watched *watched, struct figures *figures) {
    figures->processes++;
    vec_each (thread, &watched->threads) {
        enum trigger stuck = watched_stuck(watched, thread);
        figures->threads[watched_state(watched, thread)]++;
        figures->deadlocks += thread->deadlock.cycle == thread->tid;
        if (stuck < TRIGGER_COUNT)
            figures->stuck[stuck]++;
    }
}

static const char *state_label(size_t index) {
    return thread_state_name(index);
}

static const char *trigger_label(size_t index) {
    return trigger_name(index);
}

// Each takes a run of numbers in the figures, from `first` to before `end`.
static const struct family {
    const char *name, *help;
    size_t offset;
    const char *label;
    const char *(*value)(size_t index);
    size_t first, end;
} families[] = {
    {"processes", "Processes of the service.", offsetof(struct figures, processes)},
    {"threads", "Threads by state.", offsetof(struct figures, threads), "state", state_label,
     STATE_RUNNING, STATE_COUNT},
    {"stuck_threads", "Threads in a deadlock, or in one wait for longer than stuck_after.",
     offsetof(struct figures, stuck), "reason", trigger_label, 0, TRIGGER_CPU},
    {"deadlocks", "Deadlocks that last.", offsetof(struct figures, deadlocks)},
    {"problems_total", "Times that a trigger fired.", offsetof(struct figures, counts.problems),
     "trigger", trigger_label, 0, TRIGGER_COUNT},
    {"dumps_total", "Snapshots that were saved.", offsetof(struct figures, counts.dumps), "trigger",
     trigger_label, 0, TRIGGER_COUNT},
    {"dump_failures_total", "Snapshots that could not be saved.",
     offsetof(struct figures, counts.dump_failures)},
    {"snapshots_total", "Snapshots taken for watching.",
     offsetof(struct figures, counts.snapshots)},
    {"snapshot_failures_total", "Those of them that failed, which hides locks and deadlocks.",
     offsetof(struct figures, counts.snapshot_failures)},
};

static void write_family(const struct family *family, const struct service_list *services,
                         const struct figures *all, struct buffer *out) {
    char *name = alloc_format("stackpeek_service_%s", family->name);
    describe(out, name, family->help);
    for (size_t service = 0; service < services->count; service++) {
        const uint64_t *values = (const void *)((const char *)&all[service] + family->offset);
        for (size_t i = family->first; i < MAX(family->end, 1); i++) {
            buffer_format(out, "%s{service=\"%s\"", name, services->items[service].name);
            if (family->label)
                buffer_format(out, ",%s=\"%s\"", family->label, family->value(i));
            buffer_format(out, "} %" PRIu64 "\n", values[i]);
        }
    }
    free(name);
}

static void write_services(struct site *site, struct buffer *out) {
    const struct service_list *services = &site->server->config.services;
    struct figures *all = NEW_ARRAY(struct figures, services->count);
    for (size_t i = 0; i < services->count; i++)
        all[i].counts = site->triggers->counts[i];
    vec_each (watched, &site->triggers->watcher.watched)
        if (!(*watched)->is_dropped)
            count_process(*watched, &all[(*watched)->service - services->items]);
    for (size_t i = 0; i < COUNT_OF(families) && services->count; i++)
        write_family(&families[i], services, all, out);
    free(all);
}

void write_metrics(struct site *site, struct buffer *out) {
    write_process(site, out);
    write_health(site, out);
    write_services(site, out);
}
