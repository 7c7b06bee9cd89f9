#include "target/live/threads/ladder.h"

#include "base/parallel.h"
#include "target/live/threads/by_bpf.h"
#include "target/live/threads/by_perf.h"
#include "target/live/threads/by_ptrace.h"
#include "target/live/threads/libunwind.h"
#include "target/live/threads/watch.h"

// Fewer threads than this are read sooner than another reader would start.
enum { THREADS_PER_READER = 48 };
// Small enough to stay in the processor's cache.
#define READER_STORE_SIZE (256 * KIB)
// A thread can park just before its stop, and be off again before it is read.
enum { ROUNDS_MAX = 8 };
// Recording all threads costs as much as reading one in so many through /proc.
enum { RECORDS_PER_READ = 16 };
// From so many threads on, the BPF iterator saves more time than it takes to load.
enum { THREADS_WORTH_LOADING = 6000 };

struct subject_list {
    struct subject *items;
    size_t count, capacity;
};

struct ladder {
    const struct ladder_job *job;
    size_t largest_look;
    int64_t longest_pause;
    struct reader {
        struct stack_store store;
        struct subject_list unread;
    } readers[PARALLEL_MAX];
};

// Gathers copies into deliveries.
struct parcel {
    const struct ladder_job *job;
    const struct thread_copy *copies[DELIVERY_MAX];
    size_t count;
};

static void parcel_send(struct parcel *parcel) {
    if (parcel->count)
        parcel->job->deliver(parcel->job->context, parcel->copies, parcel->count);
    parcel->count = 0;
}

static void parcel_add(struct parcel *parcel, const struct subject *subject) {
    if (subject->sighting != SEEN_GONE && !subject->is_delivered)
        parcel->copies[parcel->count++] = &subject->copy;
    if (parcel->count == DELIVERY_MAX)
        parcel_send(parcel);
}

static bool stops_all(const struct ladder_job *job) {
    return job->policy >= STOP_ALWAYS || job->engine == ENGINE_LIBUNWIND;
}

// Whether it is parked, and what /proc shows of it is not enough.
static bool lacks_registers(const struct subject *subject) {
    return subject->sighting == SEEN_BLIND ||
           (subject->look->needs_all_registers && subject->copy.thread.read_by == READ_BY_PROC);
}

// Whether the thread should go on to a stop, now that /proc has told what it can.
static bool wants_stop(const struct ladder_job *job, const struct subject *subject) {
    if (job->policy == STOP_NEVER || subject->sighting >= SEEN_NO_STACK)
        return false;
    if (subject->stat.state == STATE_UNINTERRUPTIBLE && !is_running(subject))
        return job->policy == STOP_FREEZE;
    if (subject->sighting == SEEN_BLIND && subject->blind_wait == BLIND_FRAGILE)
        return stops_all(job);
    return stops_all(job) || is_running(subject) || lacks_registers(subject);
}

// Says why a thread that will get no further attention has no registers.
static void settle(const struct ladder_job *job, struct subject *subject) {
    struct thread_copy *copy = &subject->copy;
    if (copy->registers.known || subject->sighting == SEEN_NO_STACK)
        return;
    if (copy->thread.tracer)
        copy->failure = END_TRACED;
    else if (subject->sighting == SEEN_BLIND)
        copy->failure = END_NEEDS_STOP;
    else
        copy->failure = job->policy == STOP_NEVER ? END_RUNNING : END_TIMEOUT;
}

static void read_chunk(void *context, size_t chunk, size_t lane) {
    struct ladder *ladder = context;
    const struct ladder_job *job = ladder->job;
    struct reader *reader = &ladder->readers[lane];
    struct stack_store *store = &reader->store;
    if (!store->start)
        *store = stack_store_new(READER_STORE_SIZE + ladder->largest_look, false);
    struct subject subjects[DELIVERY_MAX];
    struct parcel parcel = {job};
    store->next = store->start;
    for (size_t i = 0; i < DELIVERY_MAX && chunk * DELIVERY_MAX + i < job->count; i++) {
        const struct look *look = &job->looks[chunk * DELIVERY_MAX + i];
        struct subject *subject = &subjects[i];
        *subject = (struct subject){look, process_thread(job->process, look->tid)};
        if (!subject->files)
            continue;
        if ((size_t)(store->end - store->next) < look_size(look)) {
            parcel_send(&parcel);
            store->next = store->start;
        }
        if (stops_all(job))
            read_parked(job->process, subject, NULL);
        if (stops_all(job) ? !wants_stop(job, subject)
                           : !read_recorded(job->process, subject, store))
            read_parked(job->process, subject, store);
        thread_files_release(subject->files);
        if (is_running(subject) || lacks_registers(subject) || wants_stop(job, subject)) {
            vec_push(&reader->unread, *subject);
        } else {
            settle(job, subject);
            parcel_add(&parcel, subject);
        }
        if (chunk == 0 && i == 0) // the worker can load its modules while the others are read
            parcel_send(&parcel);
    }
    parcel_send(&parcel);
}

// Moves the subjects that satisfy `test` to the front, and counts them.
static size_t partition(const struct ladder_job *job, struct subject *subjects, size_t count,
                        bool (*test)(const struct ladder_job *, const struct subject *)) {
    size_t chosen = 0;
    for (size_t i = 0; i < count; i++)
        if (test(job, &subjects[i])) {
            struct subject displaced = subjects[chosen];
            subjects[chosen++] = subjects[i];
            subjects[i] = displaced;
        }
    return chosen;
}

static bool is_unstopped(const struct ladder_job *job, const struct subject *subject) {
    (void)job;
    return !subject->copy.thread.stopped;
}

static bool needs_another_round(const struct ladder_job *job, const struct subject *subject) {
    bool is_open =
        is_running(subject) || (subject->sighting == SEEN_BLIND && wants_stop(job, subject));
    return is_open && !subject->copy.thread.tracer && job->policy != STOP_FREEZE &&
           clock_now() < job->deadline;
}

struct freeze {
    const struct ladder_job *job;
    struct subject *subjects;
    size_t count;
};

static void deliver_frozen(void *context) {
    struct freeze *freeze = context;
    struct parcel parcel = {freeze->job};
    for (size_t i = 0; i < freeze->count; i++)
        if (freeze->subjects[i].copy.thread.stopped) {
            parcel_add(&parcel, &freeze->subjects[i]);
            freeze->subjects[i].is_delivered = true;
        }
    parcel_send(&parcel);
    freeze->job->while_frozen(freeze->job->context);
}

static void stop_some(const struct ladder_job *job, struct subject *subjects, size_t count,
                      struct stack_store *store) {
    struct freeze freeze = {job, subjects, count};
    bool keeps_frozen =
        job->policy == STOP_FREEZE && job->while_frozen && job->engine == ENGINE_NATIVE;
    struct stop_job stop = {.process = job->process,
                            .subjects = subjects,
                            .count = count,
                            .policy = stops_all(job) ? MAX(job->policy, STOP_ALWAYS) : job->policy,
                            .engine = job->engine,
                            .deadline = job->deadline,
                            .store = store,
                            .while_frozen = keeps_frozen ? deliver_frozen : NULL,
                            .context = &freeze};
    if (count)
        stop_and_read(&stop);
}

static bool is_seen_running(const struct ladder_job *job, const struct subject *subject) {
    (void)job;
    return is_running(subject);
}

static void catch_running(const struct ladder_job *job, struct subject *subjects, size_t count,
                          struct stack_store *store) {
    struct live_process *process = job->process;
    read_preempted(process, subjects, count, store);
    count = partition(job, subjects, count, is_seen_running);
    sample_processors(process, subjects, count, store);
    watch_running(process, subjects, count, store, WATCH_BRIEFLY, job->deadline);
    sample_threads(process, subjects, count, store, job->deadline);
    watch_running(process, subjects, count, store,
                  job->policy == STOP_NEVER ? WATCH_ALL : WATCH_THOSE_IN_KERNEL, job->deadline);
}

// Loading is slow, so unless `may_load` it is done only for a thread whose wait cannot be seen, and
// which a stop might therefore harm.
static void ask_iterator(const struct ladder_job *job, struct subject *subjects, size_t count,
                         struct stack_store *store, bool may_load) {
    bool has_recorded = false;
    for (struct subject *subject = subjects; subject < subjects + count; subject++) {
        if (subject->copy.thread.stopped || !lacks_registers(subject))
            continue;
        if (!has_recorded &&
            !record_threads(job->process, may_load || subject->sighting == SEEN_BLIND))
            return;
        has_recorded = true;
        read_recorded(job->process, subject, store);
        thread_files_release(subject->files);
    }
}

// The later rungs, for threads that a first read of /proc did not settle.
static void climb(const struct ladder_job *job, struct subject *subjects, size_t count,
                  struct stack_store *store) {
    for (int round = 0; count && round < ROUNDS_MAX; round++) {
        if (!stops_all(job)) {
            catch_running(job, subjects, count, store);
            ask_iterator(job, subjects, count, store, false);
        }
        count = partition(job, subjects, count, wants_stop);
        stop_some(job, subjects, count, store);
        count = partition(job, subjects, count, is_unstopped);
        for (size_t i = 0; i < count; i++)
            read_again(job->process, &subjects[i], store);
        count = partition(job, subjects, count, needs_another_round);
    }
}

static void finish_unread(struct ladder *ladder, const struct subject *unread, size_t count) {
    const struct ladder_job *job = ladder->job;
    bool is_shared = job->engine == ENGINE_LIBUNWIND;
    size_t size = is_shared ? 4 * LIBUNWIND_WALK_SIZE : 0;
    for (size_t i = 0; i < count; i++)
        size += 4 * look_size(unread[i].look);
    // One block holds all that a forked tracer writes to.
    struct stack_store memory =
        stack_store_new(count * sizeof *unread + sizeof memory + size, is_shared);
    struct subject *subjects = memcpy(memory.start, unread, count * sizeof *unread);
    struct stack_store *store = (struct stack_store *)(subjects + count);
    *store = (struct stack_store){(uint8_t *)(store + 1), (uint8_t *)(store + 1), memory.end};
    for (size_t i = 0; i < count; i++)
        if (subjects[i].copy.range_count) // which were in a reader's store
            read_again(job->process, &subjects[i], store);
    climb(job, subjects, count, store);
    if (job->engine == ENGINE_NATIVE)
        ask_iterator(job, subjects, count, store, true);
    struct parcel parcel = {job};
    for (size_t i = 0; i < count; i++) {
        ladder->longest_pause = MAX(ladder->longest_pause, subjects[i].pause_ns);
        settle(job, &subjects[i]);
        parcel_add(&parcel, &subjects[i]);
    }
    parcel_send(&parcel);
    stack_store_free(&memory);
}

int64_t ladder_run(const struct ladder_job *job) {
    struct ladder ladder = {job};
    for (size_t i = 0; i < job->count; i++)
        ladder.largest_look = MAX(ladder.largest_look, look_size(&job->looks[i]));
    struct task_records *records = &job->process->records;
    if (!task_records_are_recent(records)) {
        task_records_free(records);
        if (!stops_all(job) && job->count * RECORDS_PER_READ >= job->process->threads.count)
            record_threads(job->process, job->count >= THREADS_WORTH_LOADING);
    }
    parallel_for(howmany(job->count, DELIVERY_MAX), job->count / THREADS_PER_READER, read_chunk,
                 &ladder);
    struct subject_list unread = {0};
    for (size_t lane = 0; lane < PARALLEL_MAX; lane++) {
        vec_each (subject, &ladder.readers[lane].unread)
            vec_push(&unread, *subject);
        vec_free(&ladder.readers[lane].unread);
        stack_store_free(&ladder.readers[lane].store);
    }
    // Stops go in groups to bound the memory, except that a freeze takes all threads at once.
    size_t group = job->policy == STOP_FREEZE ? unread.count : 1024;
    for (size_t first = 0; first < unread.count; first += group)
        finish_unread(&ladder, unread.items + first, MIN(group, unread.count - first));
    vec_free(&unread);
    records->read_at = 0; // another look is for threads that have moved
    return ladder.longest_pause;
}

void ladder_run_without_memory(const struct ladder_job *job) {
    struct live_process bare = {.identity = job->process->identity,
                                .arch = job->process->arch,
                                .tasks = job->process->tasks};
    for (size_t i = 0; i < job->count; i++) {
        struct thread_files files = thread_files_of(job->looks[i].tid);
        struct subject subject = {&job->looks[i], &files};
        read_parked(&bare, &subject, NULL);
        thread_files_release(&files);
        if (subject.sighting != SEEN_NO_STACK)
            subject.copy.failure = END_TIMEOUT;
        struct parcel parcel = {job};
        parcel_add(&parcel, &subject);
        parcel_send(&parcel);
    }
}
