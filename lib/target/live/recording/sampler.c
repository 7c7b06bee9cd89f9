#include "target/live/recording/sampler.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/random.h"
#include "target/live/recording/dormant.h"
#include "target/live/recording/sampled_parked.h"
#include "target/live/recording/sampled_running.h"

// With this much waiting for the worker, it is handed over early, and no tick is taken meanwhile.
#define BATCH_SIZE_MAX (32 * MIB)
// Time for the last perf samples to arrive.
#define LAST_WAIT (2 * MILLISECOND)
// Ticks that are this late have waited for a thread to park, and a few in a hundred tilt the
// result.
#define LATE (150 * MICROSECOND)
enum { LATE_PER_MILLE_MAX = 80 };
enum { PROBES_MIN = 128, PROBES_MAX = 1024 };

// A sampler that must wait for its turn gets it just when a thread parks, and would see too much
// waiting. A short time slice (Linux 6.12) and a high priority let it in at once.
static void ask_for_prompt_wakeups(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } wish = {sizeof wish, SCHED_OTHER, .nice = -20, .slice = 100 * MICROSECOND};
    if (syscall(SYS_sched_setattr, 0, &wish, 0) == 0)
        return;
    wish.nice = getpriority(PRIO_PROCESS, 0);
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

// Those count only within a cgroup. Where that proves too little, no processor is idle anyway, and
// real-time priority costs the target nothing more.
static void watch_lateness(struct sampler *sampler) {
    int64_t per_mille = clock_now() - sampler->cadence.due > LATE ? 1000 : 0;
    sampler->lateness = (31 * sampler->lateness + per_mille) / 32;
    if (sampler->is_urgent || sampler->lateness < LATE_PER_MILLE_MAX)
        return;
    sampler->is_urgent = true;
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
}

struct sampler *sampler_new(struct live_process *process, const struct sample_plan *plan) {
    struct sampler *sampler = NEW(struct sampler);
    int64_t now = clock_now();
    long more_probes = MIN(MAX(process->spare_fds, 0) / 8, PROBES_MAX - PROBES_MIN);
    process->spare_fds -= more_probes;
    process->keeps_to_program = true; // the caller has yet to be allowed to see the next
    *sampler = (struct sampler){.process = process,
                                .plan = *plan,
                                .cadence = cadence_start(plan->period, now, (uint64_t)now),
                                .end = plan->duration ? now + plan->duration : NO_DEADLINE,
                                .batch_start = now,
                                .probe_limit = PROBES_MIN + (size_t)more_probes};
    ask_for_prompt_wakeups();
    return sampler;
}

static void retire(struct sampler *sampler, struct sampled_thread *thread) {
    flush_still(sampler, thread);
    running_settle(sampler, thread);
    sampler_emit(sampler, thread->look.tid, SAMPLE_GONE, 0, NULL);
}

// Returns the index of the first that is new.
static size_t list_threads(struct sampler *sampler) {
    struct live_process *process = sampler->process;
    char name[THREAD_NAME_SIZE];
    process_list_threads(process, name, NULL);
    struct map known = {0};
    size_t kept = 0;
    vec_each (thread, &sampler->threads) {
        if (!process_thread(process, thread->look.tid)) {
            retire(sampler, thread);
            continue;
        }
        map_put(&known, (uint64_t)thread->look.tid, true);
        sampler->threads.items[kept++] = *thread;
    }
    sampler->threads.count = kept;
    vec_each (files, &process->threads)
        if (!map_get(&known, (uint64_t)files->tid))
            vec_push(&sampler->threads,
                     {.look = {.tid = files->tid, .stack_size = FIRST_STACK_SIZE},
                      .thread.tid = files->tid,
                      .is_wanted = true,
                      .credit = (double)random_below(&sampler->cadence.random, 1000) / 1000});
    map_free(&known);
    return kept;
}

// The directory has a link for each thread, beside its usual two.
static bool has_new_threads(const struct sampler *sampler) {
    struct stat tasks;
    return fstat(sampler->process->tasks, &tasks) || tasks.st_nlink != sampler->threads.count + 2;
}

// Copies made since `start` may be of a program that the caller has yet to be allowed to see.
static void drop_copies(struct sampler *sampler, size_t start) {
    struct cursor cursor = cursor_at(buffer_bytes(&sampler->samples), start);
    sampler->samples.count = start;
    while (cursor_left(&cursor)) {
        struct sample sample;
        memcpy(&sample, cursor_bytes(&cursor, sizeof sample).data, sizeof sample);
        if (sample_has_copy(sample))
            copy_unpack(&cursor);
        else
            buffer_add(&sampler->samples, &sample, sizeof sample);
    }
    vec_each (thread, &sampler->threads)
        thread->is_armed = false;
}

static void check_program(struct sampler *sampler, size_t checked) {
    char name[THREAD_NAME_SIZE];
    if (process_is_same_program(sampler->process))
        return;
    drop_copies(sampler, checked);
    sampler->batch.state = process_list_threads(sampler->process, name, NULL)
                               ? SAMPLER_PROGRAM_CHANGED
                               : SAMPLER_ENDED;
}

// False if one of them has gone.
static bool sight_threads(struct sampler *sampler, size_t from, uint32_t count) {
    // If probes are scarce, each thread gets its turn to be first.
    size_t among = sampler->threads.count - from;
    size_t first = random_below(&sampler->cadence.random, among);
    bool are_all_there = true;
    for (size_t i = 0; i < among; i++)
        are_all_there &=
            sight_thread(sampler, &sampler->threads.items[from + (first + i) % among], count);
    running_stop_others(sampler);
    return are_all_there;
}

static void tick(struct sampler *sampler) {
    watch_lateness(sampler);
    uint32_t count = cadence_begin_tick(&sampler->cadence, clock_now());
    size_t checked = sampler->samples.count;
    if (has_new_threads(sampler))
        list_threads(sampler);
    vec_each (thread, &sampler->threads)
        running_collect(sampler, thread);
    sampler->lacks_probes = false;
    sampler->are_dormant_still = dormant_threads_rest(sampler);
    if (!sight_threads(sampler, 0, count)) // another may have taken its place
        sight_threads(sampler, list_threads(sampler), count);
    check_program(sampler, checked);
    sampler->batch.ticks++;
    cadence_end_tick(&sampler->cadence, clock_now());
}

static bool may_tick(const struct sampler *sampler) {
    return !sampler->batch.state && sampler->cadence.due < sampler->end &&
           sampler->samples.count < BATCH_SIZE_MAX;
}

// False if `channel` became readable first. It may be -1.
static bool sleep_until(int64_t time, int channel) {
    struct timespec span = timespec_of(time - clock_now());
    return ppoll(&(struct pollfd){channel, POLLIN}, channel >= 0, &span, NULL) == 0;
}

void sampler_run_until_asked(struct sampler *sampler, int channel) {
    while (may_tick(sampler) && sleep_until(sampler->cadence.due, channel))
        tick(sampler);
}

void sampler_change_looks(struct sampler *sampler, const struct look *looks, size_t count) {
    struct map changed = {0};
    for (size_t i = 0; i < count; i++)
        map_put_pointer(&changed, (uint64_t)looks[i].tid, &looks[i]);
    for (size_t i = 0; count && i < sampler->threads.count; i++) {
        struct sampled_thread *thread = &sampler->threads.items[i];
        const struct look *look = map_get_pointer(&changed, (uint64_t)thread->look.tid);
        if (look) {
            thread->look = *look;
            thread->look.anchor = thread->stamp = thread->was_woken = 0;
        }
    }
    map_free(&changed);
}

static void settle_all(struct sampler *sampler) {
    if (!sampler->batch.state && sampler->probe_count) {
        sleep_until(clock_now() + LAST_WAIT, -1);
        size_t checked = sampler->samples.count;
        vec_each (thread, &sampler->threads)
            running_collect(sampler, thread);
        check_program(sampler, checked);
    }
    vec_each (thread, &sampler->threads) {
        thread->is_armed = false;
        retire(sampler, thread);
    }
    sampler->threads.count = 0;
    sampler->batch.state = sampler->batch.state ?: SAMPLER_ENDED;
}

void sampler_collect(struct sampler *sampler, const struct sample_plan *plan, struct buffer *out) {
    // Ending just after a tick spares a wake-up, and gives the worker the time until the next.
    while (!plan->is_last && may_tick(sampler) && !sampler->has_new_code &&
           sampler->cadence.due < plan->until) {
        sleep_until(sampler->cadence.due, -1);
        tick(sampler);
    }
    if (!plan->is_last && !sampler->batch.ticks && !sampler->batch.state)
        sleep_until(MIN(plan->until, sampler->end), -1);
    bool is_over = sampler->cadence.due >= sampler->end;
    int64_t now = is_over ? MAX(sampler->end, sampler->batch_start) : clock_now();
    if (plan->is_last || is_over || sampler->batch.state)
        settle_all(sampler);
    vec_each (thread, &sampler->threads)
        flush_still(sampler, thread);
    sampler->batch.duration = now - sampler->batch_start;
    out->count = 0;
    buffer_add(out, &sampler->batch, sizeof sampler->batch);
    buffer_add(out, sampler->samples.items, sampler->samples.count);
    sampler->batch = (struct sample_batch){.state = sampler->batch.state};
    sampler->batch_start = now;
    sampler->samples.count = 0;
    sampler->has_new_code = false;
}
