#include "daemon/watch/dumps.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"
#include "proto/saved.h"
#include "snapshot/front/child.h"

#define PARTIAL_NAME ".partial" SAVED_ENDING
// Only files with names like ours are counted or removed.
#define OUR_NAMES "*-????????T??????Z-*-????????????????" SAVED_ENDING
enum { BLOCK_SIZE = 4096 };

struct saved_file {
    char name[NAME_MAX + 1];
    int64_t time;
    uint64_t size;
};

struct saved_files {
    struct saved_file *items;
    size_t count, capacity;
};

static int oldest_first(const void *left, const void *right) {
    return COMPARE(((const struct saved_file *)left)->time,
                   ((const struct saved_file *)right)->time);
}

static struct saved_files list_files(int directory) {
    struct saved_files files = {0};
    DIR *entries = fdopendir(dup(directory));
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        struct stat status;
        if (fnmatch(OUR_NAMES, entry->d_name, 0) ||
            fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        vec_push(&files, {.time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec,
                          .size = roundup((uint64_t)status.st_size, BLOCK_SIZE)});
        snprintf(vec_last(&files)->name, sizeof files.items->name, "%s", entry->d_name);
    }
    if (entries)
        closedir(entries);
    vec_sort(&files, oldest_first);
    return files;
}

static bool make_room(int directory, const struct saved_files *files, uint64_t size, uint64_t limit,
                      struct error *error) {
    uint64_t total = roundup(size, BLOCK_SIZE);
    if (total > limit)
        return fail(error, "it takes %" PRIu64 " bytes, and the limit of [dumps] is %" PRIu64,
                    total, limit);
    vec_each (file, files)
        total += file->size;
    vec_each (file, files)
        if (total > limit && unlinkat(directory, file->name, 0) == 0)
            total -= file->size;
    return total <= limit || fail(error, "cannot remove older ones: %m");
}

static bool write_file(int directory, const char *name, struct bytes contents,
                       struct error *error) {
    unlinkat(directory, PARTIAL_NAME, 0);
    int fd = openat(directory, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && write_all(fd, contents.data, contents.size) && fsync(fd) == 0 &&
               renameat(directory, PARTIAL_NAME, directory, name) == 0) ||
              fail(error, "cannot write %s: %m", name);
    if (!ok)
        unlinkat(directory, PARTIAL_NAME, 0);
    close_fd(&fd);
    return ok;
}

static enum dump_result save_among(const struct saved_files *files, int directory,
                                   const struct dump_settings *settings, const struct dump *dump,
                                   struct error *detail) {
    char ending[32], when[32], name[NAME_MAX + 1];
    snprintf(ending, sizeof ending, "-%016" PRIx64 SAVED_ENDING, dump->fingerprint);
    vec_each (file, files)
        if (strstr(file->name, ending)) {
            error_set(detail, ERROR_OTHER, "%s/%s", settings->directory, file->name);
            return DUMP_KNOWN;
        }
    struct tm parts;
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &parts));
    snprintf(name, sizeof name, "%s-%s-%s-%d%s", dump->service, trigger_name(dump->trigger), when,
             dump->pid, ending);
    error_set(detail, ERROR_OTHER, "%s/%s", settings->directory, name);
    return make_room(directory, files, dump->contents.size, settings->limit, detail) &&
                   write_file(directory, name, dump->contents, detail)
               ? DUMP_SAVED
               : DUMP_FAILED;
}

struct task {
    const struct dump_settings *settings;
    const struct dump *dump;
};

static void run_writer(int report, const void *context) {
    const struct task *task = context;
    // It finishes its file, even if the daemon's whole group is told to end.
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        signal(endings[i], SIG_IGN);
    struct dump_outcome outcome = {DUMP_FAILED};
    int directory = dump_directory_open(task->settings->directory, &outcome.detail);
    if (directory >= 0) {
        flock(directory, LOCK_EX); // against the writer of a daemon that has just been replaced
        struct saved_files files = list_files(directory);
        outcome.result = save_among(&files, directory, task->settings, task->dump, &outcome.detail);
        vec_free(&files);
    }
    write_all(report, &outcome, sizeof outcome);
}

struct dump_writer {
    pid_t child;
    int report;
    struct event *event;
    struct dump_outcome outcome;
    void (*finished)(void *context, const struct dump_outcome *outcome);
    void *context;
};

void dump_writer_abandon(struct dump_writer *writer) {
    event_free(writer->event);
    close_fd(&writer->report);
    free(writer);
}

static void on_report(evutil_socket_t report, short what, void *context) {
    (void)what;
    struct dump_writer *writer = context;
    if (writer->child > 0 && read(report, &writer->outcome, sizeof writer->outcome) > 0)
        return; // its end of the socket closes as it exits
    if (writer->child > 0)
        waitpid(writer->child, NULL, 0);
    writer->finished(writer->context, &writer->outcome);
    dump_writer_abandon(writer);
}

struct dump_writer *dump_save(struct event_base *events, const struct dump_settings *settings,
                              const struct dump *dump,
                              void (*finished)(void *context, const struct dump_outcome *outcome),
                              void *context) {
    struct dump_writer *writer = NEW(struct dump_writer);
    *writer = (struct dump_writer){.report = -1,
                                   .outcome = {DUMP_FAILED, {ERROR_OTHER, "its writer died"}},
                                   .finished = finished,
                                   .context = context};
    writer->child = child_start_trusted(run_writer, &(struct task){settings, dump}, &writer->report,
                                        &writer->outcome.detail);
    writer->event = event_new(events, writer->report, EV_READ | EV_PERSIST, on_report, writer);
    if (writer->child < 0)
        event_active(writer->event, EV_READ, 0);
    else
        event_add(writer->event, NULL);
    return writer;
}
