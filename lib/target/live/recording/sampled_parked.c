#include "target/live/recording/sampled_parked.h"

#include <stdio.h>

#include "target/live/recording/sampled_running.h"
#include "target/live/threads/ladder.h"

#define LADDER_PATIENCE (20 * MILLISECOND)
enum { TICKS_PER_RENAME = 256 };

void flush_still(struct sampler *sampler, struct sampled_thread *thread) {
    if (thread->still)
        sampler_emit(sampler, thread->look.tid, SAMPLE_STILL, thread->still, NULL);
    thread->still = 0;
}

static bool is_wanted(const struct sample_plan *plan, const struct thread *thread) {
    char id[THREAD_NAME_SIZE];
    if (plan->thread_count)
        snprintf(id, sizeof id, "%d", thread->tid);
    for (size_t i = 0; i < plan->thread_count; i++)
        if (strncmp(plan->threads[i], thread->name, THREAD_NAME_SIZE) == 0 ||
            strncmp(plan->threads[i], id, THREAD_NAME_SIZE) == 0)
            return true;
    return !plan->thread_count;
}

// Whether its name has changed.
static bool rename_thread(struct sampler *sampler, struct sampled_thread *thread,
                          struct thread_files *files) {
    char name[THREAD_NAME_SIZE];
    if (!read_thread_name(sampler->process, files, name) || strcmp(name, thread->thread.name) == 0)
        return false;
    memcpy(thread->thread.name, name, sizeof name);
    return true;
}

// Another thread can rename it, and most often does so soon after starting it.
static bool is_time_to_rename(const struct sampled_thread *thread) {
    return thread->age == 1 || thread->age == 8 ||
           (thread->age + (uint32_t)thread->look.tid) % TICKS_PER_RENAME == 0;
}

struct climb {
    struct sampler *sampler;
    struct sampled_thread *thread;
    uint32_t count;
    bool is_counted;
};

static void take_climbed(void *context, const struct thread_copy *const *copies, size_t count) {
    struct climb *climb = context;
    const struct thread_copy *copy = *copies;
    if (!count || copy->thread.state == STATE_RUNNING)
        return;
    sampler_emit(climb->sampler, copy->thread.tid, SAMPLE_PARKED, climb->count, copy);
    climb->thread->stamp = copy->stamp;
    climb->thread->was_woken = !copy->stamp;
    climb->is_counted = true;
}

// For a parked thread that /proc shows too little of.
static bool climb_ladder(struct sampler *sampler, struct sampled_thread *thread, uint32_t count) {
    struct climb climb = {sampler, thread, count};
    ladder_run(
        &(struct ladder_job){.process = sampler->process,
                             .looks = &thread->look,
                             .count = 1,
                             .policy = sampler->plan.stop == STOP_NEVER ? STOP_NEVER : STOP_AUTO,
                             .deadline = clock_now() + LADDER_PATIENCE,
                             .deliver = take_climbed,
                             .context = &climb});
    return climb.is_counted;
}

static void count_parked(struct sampler *sampler, struct sampled_thread *thread,
                         struct subject *subject, uint32_t count) {
    struct thread_copy *copy = &subject->copy;
    bool needs_more = subject->sighting == SEEN_BLIND ||
                      (subject->sighting == SEEN_WHOLE && thread->look.needs_all_registers);
    if (needs_more && climb_ladder(sampler, thread, count))
        return;
    if (needs_more || subject->sighting == SEEN_MOVING) {
        copy->range_count = 0;
        copy->failure = END_RUNNING;
        return sampler_emit(sampler, thread->look.tid, SAMPLE_MISSED, count, copy);
    }
    sampler_emit(sampler, thread->look.tid, SAMPLE_PARKED, count, copy);
    thread->stamp = copy->stamp;
}

static bool sight_moved(struct sampler *sampler, struct sampled_thread *thread,
                        struct thread_files *files, uint64_t stamp, uint32_t count) {
    // After a stop, a thread that is parked again is taken to be back in its wait.
    bool is_back = thread->was_woken;
    bool wants_stack = !is_back && !sampler->plan.on_cpu && thread->is_wanted;
    struct subject subject = {&thread->look, files};
    glimpse(sampler->process, &subject, stamp,
            wants_stack ? sampler_store(sampler, look_size(&thread->look)) : NULL);
    thread->stamp = 0;
    thread->was_woken = false;
    if (subject.sighting == SEEN_GONE)
        return false;
    if (subject.sighting == SEEN_RUNNING)
        rename_thread(sampler, thread, files);
    else
        thread->thread = subject.copy.thread;
    thread->is_zombie = subject.copy.thread.state == STATE_ZOMBIE;
    thread->is_wanted = is_wanted(&sampler->plan, &thread->thread);
    if (subject.sighting == SEEN_RUNNING) {
        if (thread->is_wanted)
            running_count(sampler, thread, count);
    } else if (!thread->is_wanted || thread->is_zombie || sampler->plan.on_cpu || is_back) {
        thread->stamp = stamp;
        thread->still += is_back ? count : 0;
    } else if (wants_stack) {
        count_parked(sampler, thread, &subject, count);
    } else {
        return sight_moved(sampler, thread, files, stamp, count); // it has just become wanted
    }
    return true;
}

bool sight_thread(struct sampler *sampler, struct sampled_thread *thread, uint32_t count) {
    struct thread_files *files = process_thread(sampler->process, thread->look.tid);
    if (!files)
        return false;
    bool is_vouched_for = sampler->are_dormant_still && !thread->is_lively && thread->stamp;
    uint64_t stamp = is_vouched_for ? thread->stamp : read_stamp(sampler->process, files);
    if (!thread->is_lively && thread->age && stamp != thread->stamp) {
        thread->is_lively = true;
        sampler->last_waking = thread->stamp ? sampler->cadence.last_tick : sampler->last_waking;
    }
    bool is_still = stamp && stamp == thread->stamp &&
                    !(is_time_to_rename(thread) && rename_thread(sampler, thread, files));
    bool is_there = true;
    if (!is_still) {
        flush_still(sampler, thread);
        is_there = sight_moved(sampler, thread, files, stamp, count);
    } else if (thread->is_wanted && !thread->is_zombie && !sampler->plan.on_cpu) {
        thread->still += count;
    }
    thread->age++;
    thread_files_release(files);
    return is_there;
}
