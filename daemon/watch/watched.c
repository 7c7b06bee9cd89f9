#include "daemon/watch/watched.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "target/live/kernel/procfs.h"

// A wait that has lasted for less is not looked into.
#define SUSPECT_AFTER (1500 * MILLISECOND)
// A deadlocked thread that moves for longer than this has been freed.
#define DOUBT_MAX (5 * SECOND)
enum { TEXT_SIZE = 4096 };

struct watched *watched_new(const struct process_identity *identity, const struct service *service,
                            long *spare_fds) {
    struct watched *watched = NEW(struct watched);
    *watched = (struct watched){
        .identity = *identity,
        .service = service,
        .tasks = openat(identity->directory, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .spare_fds = spare_fds};
    return watched;
}

static void close_thread(struct watched *watched, struct watched_thread *thread) {
    *watched->spare_fds += thread->schedstat >= 0;
    close_fd(&thread->schedstat);
}

void watched_free(struct watched *watched) {
    vec_each (thread, &watched->threads)
        close_thread(watched, thread);
    vec_free(&watched->threads);
    close_fd(&watched->tasks);
    close_fd(&watched->identity.directory);
    free(watched);
}

static int open_file(const struct watched *watched, pid_t tid, const char *name) {
    char path[32];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    return openat(watched->tasks, path, O_RDONLY | O_CLOEXEC);
}

// Empty on failure.
static const char *read_text(int fd, char text[TEXT_SIZE]) {
    ssize_t size = pread(fd, text, TEXT_SIZE - 1, 0);
    text[MAX(size, 0)] = 0;
    return text;
}

static const char *read_file(const struct watched *watched, pid_t tid, const char *name,
                             char text[TEXT_SIZE]) {
    int fd = open_file(watched, tid, name);
    read_text(fd, text);
    close_fd(&fd);
    return text;
}

// 0 if the thread has gone.
static uint64_t stamp_now(struct watched *watched, struct watched_thread *thread) {
    char text[TEXT_SIZE];
    if (thread->schedstat < 0 && *watched->spare_fds > 0) {
        thread->schedstat = open_file(watched, thread->tid, "schedstat");
        *watched->spare_fds -= thread->schedstat >= 0;
    }
    uint64_t stamp =
        parse_stamp(thread->schedstat >= 0 ? read_text(thread->schedstat, text)
                                           : read_file(watched, thread->tid, "schedstat", text));
    if (!*text)
        close_thread(watched, thread);
    if (stamp || !*read_file(watched, thread->tid, "status", text))
        return stamp;
    return 1 + status_number(text, "voluntary_ctxt_switches") +
           status_number(text, "nonvoluntary_ctxt_switches");
}

struct listing {
    struct watched *watched;
    struct map old; // tid to its record
    __typeof__(((struct watched *)0)->threads) threads;
};

static void list_thread(void *context, pid_t tid) {
    struct listing *listing = context;
    struct watched_thread *old = map_get_pointer(&listing->old, (uint64_t)tid);
    vec_push(&listing->threads, old ? *old : (struct watched_thread){tid, .schedstat = -1});
    if (old)
        old->schedstat = -1;
}

static void list_threads(struct watched *watched) {
    struct listing listing = {watched};
    vec_each (thread, &watched->threads)
        map_put_pointer(&listing.old, (uint64_t)thread->tid, thread);
    each_numbered_entry(watched->tasks, list_thread, &listing);
    vec_each (thread, &watched->threads)
        close_thread(watched, thread);
    vec_free(&watched->threads);
    map_free(&listing.old);
    watched->threads = listing.threads;
}

static void doubt_deadlock(const struct watched *watched, struct watched_thread *thread) {
    struct deadlock_part *part = &thread->deadlock;
    part->doubted_since =
        is_held(watched_state(watched, thread)) ? 0 : part->doubted_since ?: watched->polled_at;
    if (part->doubted_since && watched->polled_at - part->doubted_since > DOUBT_MAX)
        *part = (struct deadlock_part){0};
}

// False if one of them has gone.
static bool restamp(struct watched *watched) {
    bool are_all_there = true;
    vec_each (thread, &watched->threads) {
        uint64_t stamp = stamp_now(watched, thread);
        are_all_there &= stamp != 0;
        if (stamp && stamp == thread->stamp)
            continue;
        thread->stamp = stamp;
        thread->still_since = watched->polled_at;
        thread->still = (struct standstill){0};
        if (thread->deadlock.cycle)
            doubt_deadlock(watched, thread);
    }
    return are_all_there;
}

enum thread_state watched_state(const struct watched *watched, struct watched_thread *thread) {
    char text[TEXT_SIZE];
    if (!thread->still.state)
        thread->still.state =
            parse_state(*status_field(read_file(watched, thread->tid, "status", text), "State"));
    return thread->still.state;
}

void watched_remember_harmless(struct watched_thread *thread) {
    uint64_t *places = thread->harmless_places;
    memmove(places + 1, places, (HARMLESS_PLACES - 1) * sizeof *places);
    *places = thread->still.place;
}

// `syscall` waits for an exec under way, but there is none while a thread is in a futex.
static uint64_t place_of(const struct watched *watched, pid_t tid, const char *channel) {
    char text[TEXT_SIZE];
    struct proc_syscall call;
    if (!strstr(channel, "futex") ||
        !parse_syscall(read_file(watched, tid, "syscall", text), &call))
        return 0;
    return hash_bytes((uint64_t[]){call.pc, call.sp}, 2 * sizeof(uint64_t));
}

// The kernel names the function that a thread waits in, or else says "0".
static void look_into_wait(const struct watched *watched, struct watched_thread *thread) {
    struct standstill *still = &thread->still;
    char channel[TEXT_SIZE];
    read_file(watched, thread->tid, "wchan", channel);
    still->cause = hash_bytes(channel, strlen(channel));
    bool may_be_lock =
        still->state == STATE_SLEEPING &&
        (strlen(channel) <= 1 || strstr(channel, "utex") || strstr(channel, "locks_") ||
         strstr(channel, "setlk") || strstr(channel, "flock"));
    still->place = may_be_lock ? place_of(watched, thread->tid, channel) : 0;
    for (size_t i = 0; i < HARMLESS_PLACES && still->place; i++)
        may_be_lock &= thread->harmless_places[i] != still->place;
    still->verdict = may_be_lock ? VERDICT_SUSPECT : VERDICT_HARMLESS;
    if (is_held(still->state) || strstr(channel, "freezer")) // as by `docker pause`
        thread->deadlock.doubted_since = 0;
    else if (!may_be_lock)
        thread->deadlock = (struct deadlock_part){0};
}

static void look_into_waits(struct watched *watched) {
    bool has_lock_waits = false;
    vec_each (thread, &watched->threads)
        has_lock_waits |= thread->still.verdict == VERDICT_LOCK;
    vec_each (thread, &watched->threads) {
        if (thread->still.verdict || watched->polled_at - thread->still_since < SUSPECT_AFTER)
            continue;
        // A wait that is harmless by itself, such as a join, may now close a cycle.
        if (has_lock_waits || thread->deadlock.cycle)
            memset(thread->harmless_places, 0, sizeof thread->harmless_places);
        thread->still.state = STATE_UNKNOWN;
        if (watched_state(watched, thread) != STATE_RUNNING)
            look_into_wait(watched, thread);
    }
}

// Whether any of its threads has run.
static bool follow_cpu_time(struct watched *watched, int64_t now) {
    clockid_t clock;
    int64_t before = watched->cpu_time;
    watched->cpu_time = clock_getcpuclockid(watched->identity.pid, &clock) ? 0 : clock_read(clock);
    double percent =
        100.0 * (double)(watched->cpu_time - before) / (double)MAX(now - watched->polled_at, 1);
    bool is_busy =
        before && watched->service->cpu_percent && percent >= watched->service->cpu_percent;
    watched->busy_since = is_busy ? watched->busy_since ?: watched->polled_at : 0;
    watched->is_busy_reported &= is_busy;
    return !watched->cpu_time || watched->cpu_time != before;
}

bool watched_poll(struct watched *watched) {
    int64_t now = clock_now();
    bool has_run = follow_cpu_time(watched, now);
    watched->polled_at = now;
    if (has_run && !process_exists(&watched->identity))
        return false;
    struct stat tasks; // it has a link for each thread, beside its usual two
    if (has_run && (fstat(watched->tasks, &tasks) || tasks.st_nlink != watched->threads.count + 2 ||
                    !restamp(watched))) {
        list_threads(watched);
        restamp(watched);
    }
    look_into_waits(watched);
    return true;
}

enum trigger watched_stuck(const struct watched *watched, const struct watched_thread *thread) {
    const struct standstill *still = &thread->still;
    if (thread->deadlock.cycle)
        return TRIGGER_DEADLOCK;
    if (!still->verdict || watched->polled_at - thread->still_since < watched->service->stuck_after)
        return TRIGGER_COUNT;
    return still->state == STATE_UNINTERRUPTIBLE ? TRIGGER_UNINTERRUPTIBLE
           : still->verdict == VERDICT_LOCK      ? TRIGGER_LOCK
                                                 : TRIGGER_COUNT;
}
