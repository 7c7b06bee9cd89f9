#include "target/live/recording/sampled_running.h"

#include <errno.h>

#include "base/random.h"
#include "target/live/threads/by_ptrace.h"

// An open probe adds a little to each of its thread's context switches.
#define PROBE_IDLE_MAX SECOND
#define STOP_PATIENCE (100 * MILLISECOND)
#define SPREAD (300 * MICROSECOND)
#define QUEUEING_SPREAD_MIN (2 * MILLISECOND)
#define PERF_STACK_MAX (64 * KIB)
enum { STOPS_PER_GROUP = 64 };

static void close_probe(struct sampler *sampler, struct sampled_thread *thread) {
    if (!thread->probe.ring)
        return;
    probe_close(&thread->probe);
    thread->is_armed = false;
    sampler->probe_count--;
}

static void pay(struct sampler *sampler, struct sampled_thread *thread, enum sample_kind kind,
                const struct thread_copy *copy) {
    sampler_emit(sampler, thread->look.tid, kind, thread->owed, copy);
    thread->owed = 0;
}

static struct thread_copy empty_copy(const struct sampled_thread *thread) {
    struct thread_copy copy = {.thread = {.tid = thread->look.tid,
                                          .ns_tid = thread->thread.ns_tid,
                                          .syscall = NO_SYSCALL,
                                          .state = STATE_RUNNING}};
    memcpy(copy.thread.name, thread->thread.name, sizeof copy.thread.name);
    return copy;
}

static void pay_without_stack(struct sampler *sampler, struct sampled_thread *thread,
                              enum stack_end reason) {
    struct thread_copy copy = empty_copy(thread);
    copy.failure = reason;
    pay(sampler, thread, SAMPLE_MISSED, &copy);
}

void running_collect(struct sampler *sampler, struct sampled_thread *thread) {
    if (thread->is_armed && probe_has_fired(&thread->probe)) {
        struct subject subject = {&thread->look, .copy = empty_copy(thread)};
        if (probe_read(&thread->probe, sampler->process, &subject,
                       sampler_store(sampler, PERF_STACK_MAX)))
            pay(sampler, thread, SAMPLE_RUNNING, &subject.copy);
        thread->is_armed = false;
    }
    // The last one stays: opening the first takes the kernel milliseconds.
    if (thread->probe.ring && sampler->probe_count > 1 &&
        (sampler->lacks_probes
             ? !thread->is_armed || thread->stamp
             : !thread->is_armed &&
                   sampler->cadence.last_tick - thread->probe_used_at > PROBE_IDLE_MAX))
        close_probe(sampler, thread);
}

// A running thread may only be queueing for a processor. Each sight of it is worth the CPU time
// that one has lately stood for, which keeps the sum true to the kernel's own accounts.
static uint32_t count_cpu_time(struct sampler *sampler, struct sampled_thread *thread,
                               uint32_t count) {
    const double fading = 0.95;
    char text[THREAD_FILE_MAX];
    struct proc_schedstat now = {0}, before = thread->times;
    if (thread_file_read(sampler->process, process_thread(sampler->process, thread->look.tid),
                         FILE_SCHEDSTAT, text))
        now = parse_schedstat(text);
    if (!now.run_ns)
        return count;
    double unit = (double)sampler->plan.period;
    if (!before.run_ns || before.run_ns > now.run_ns) { // its past gives only the proportions
        before = (struct proc_schedstat){0};
        unit = (double)(now.run_ns + now.wait_ns) / count;
    }
    thread->times = now;
    thread->lately.run = fading * thread->lately.run + (double)(now.run_ns - before.run_ns) / unit;
    thread->lately.wait =
        fading * thread->lately.wait + (double)(now.wait_ns - before.wait_ns) / unit;
    thread->lately.seen = fading * thread->lately.seen + count;
    thread->credit += count * thread->lately.run / thread->lately.seen;
    count = (uint32_t)thread->credit;
    thread->credit -= count;
    return count;
}

// A thread is also seen running while it wakes up or queues for a processor. A random delay, which
// passes only while it runs, keeps the samples of its CPU time from gathering just after that.
static int64_t random_delay(struct sampler *sampler, const struct sampled_thread *thread) {
    bool queues = thread->lately.wait > thread->lately.run / 8;
    uint64_t spread = queues ? MAX(sampler->plan.period, QUEUEING_SPREAD_MIN) : SPREAD;
    return (int64_t)(random_below(&sampler->cadence.random, spread) +
                     random_below(&sampler->cadence.random, spread));
}

// False if perf samples are not to be had.
static bool arm(struct sampler *sampler, struct sampled_thread *thread, int64_t delay) {
    thread->probe_used_at = sampler->cadence.last_tick;
    if (thread->probe.ring) {
        thread->is_armed = thread->is_armed || probe_rearm(&thread->probe, delay);
    } else if (sampler->probe_count == sampler->probe_limit) {
        sampler->lacks_probes = true;
    } else if (probe_open_large(&thread->probe, thread->look.tid)) {
        thread->is_armed = true;
        sampler->probe_count++;
    } else if (errno != ESRCH) { // out of locked memory or descriptors, or not permitted
        sampler->probe_limit = sampler->probe_count;
    }
    return sampler->probe_limit;
}

void running_count(struct sampler *sampler, struct sampled_thread *thread, uint32_t count) {
    int64_t delay = 0;
    if (sampler->plan.on_cpu) {
        count = count_cpu_time(sampler, thread, count);
        delay = random_delay(sampler, thread);
    }
    thread->owed += count;
    if (!thread->owed || (sampler->plan.stop != STOP_ALWAYS && arm(sampler, thread, delay)))
        return;
    if (sampler->plan.stop == STOP_NEVER)
        pay_without_stack(sampler, thread, END_RUNNING);
    else
        vec_push(&sampler->to_stop, thread);
}

// A thread that has parked meanwhile is left alone, and its stack stays owed.
static void stop_group(struct sampler *sampler, struct sampled_thread **threads, size_t count) {
    struct subject subjects[STOPS_PER_GROUP];
    struct look looks[STOPS_PER_GROUP];
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        looks[i] = threads[i]->look;
        looks[i].needs_all_registers = false;
        subjects[i] = (struct subject){&looks[i], process_thread(sampler->process, looks[i].tid),
                                       empty_copy(threads[i]), .sighting = SEEN_RUNNING};
        describe_thread(sampler->process, &subjects[i]);
        size += look_size(&looks[i]);
    }
    stop_and_read(&(struct stop_job){.process = sampler->process,
                                     .subjects = subjects,
                                     .count = count,
                                     .policy = STOP_AUTO,
                                     .deadline = clock_now() + STOP_PATIENCE,
                                     .store = sampler_store(sampler, size)});
    for (size_t i = 0; i < count; i++) {
        if (subjects[i].copy.thread.stopped)
            pay(sampler, threads[i], SAMPLE_RUNNING, &subjects[i].copy);
        else if (subjects[i].copy.thread.tracer)
            pay_without_stack(sampler, threads[i], END_TRACED);
    }
}

void running_stop_others(struct sampler *sampler) {
    for (size_t first = 0; first < sampler->to_stop.count; first += STOPS_PER_GROUP)
        stop_group(sampler, sampler->to_stop.items + first,
                   MIN(STOPS_PER_GROUP, sampler->to_stop.count - first));
    sampler->to_stop.count = 0;
}

void running_settle(struct sampler *sampler, struct sampled_thread *thread) {
    running_collect(sampler, thread);
    close_probe(sampler, thread);
    if (thread->owed)
        pay_without_stack(sampler, thread, END_RUNNING);
}
