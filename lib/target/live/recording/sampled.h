// The state that the parts of the sampler share.
#pragma once

#include "target/live/recording/cadence.h"
#include "target/live/threads/probe.h"
#include "target/samples.h"

struct sampled_thread {
    struct look look;
    struct thread thread; // as last seen
    uint64_t stamp;       // it is parked as before while it has this one
    uint32_t still;       // periods parked that have not been handed over
    uint32_t owed;        // periods running that have no stack yet
    uint32_t age;         // in ticks
    bool is_wanted, is_zombie;
    bool is_lively; // it has run during the recording
    bool was_woken; // by a stop of ours, which changed its stamp and nothing else
    bool is_armed;
    struct probe probe; // open if it has a ring
    int64_t probe_used_at;
    // For a recording of CPU time.
    struct proc_schedstat times; // when it was last seen running
    struct {
        double run, wait, seen; // in periods
    } lately;
    double credit; // the part of a sample that it has earned
};

struct sampler {
    struct live_process *process;
    struct sample_plan plan;
    struct cadence cadence;
    int64_t lateness; // how many of a thousand recent ticks were late
    bool is_urgent;
    int64_t end; // no tick is taken after it
    VEC(struct sampled_thread) threads;
    uint64_t dormant_time;  // see dormant.h
    int64_t last_waking;    // when a thread last became lively
    bool are_dormant_still; // in the tick under way
    struct stack_store store;
    struct sample_batch batch;
    int64_t batch_start;
    struct buffer samples;
    bool has_new_code; // a thread was in code that the last survey did not see
    size_t probe_count, probe_limit;
    bool lacks_probes;
    VEC(struct sampled_thread *) to_stop;
};

// `copy` may be NULL.
static inline void sampler_emit(struct sampler *sampler, pid_t tid, enum sample_kind kind,
                                uint32_t count, const struct thread_copy *copy) {
    const struct live_process *process = sampler->process;
    buffer_add(&sampler->samples, &(struct sample){tid, kind, count}, sizeof(struct sample));
    if (!copy)
        return;
    copy_pack(copy, &sampler->samples);
    sampler->batch.has_stopped_threads |= copy->thread.stopped;
    const struct mapping *code =
        mappings_find(&process->mappings, copy->registers.values[process->arch->pc]);
    sampler->has_new_code |= copy->registers.known && !(code && code->access & MAPPING_EXECUTE);
}

// An empty store with room for `size` bytes.
static inline struct stack_store *sampler_store(struct sampler *sampler, size_t size) {
    struct stack_store *store = &sampler->store;
    if ((size_t)(store->end - store->start) < size) {
        stack_store_free(store);
        *store = stack_store_new(size, false);
    }
    store->next = store->start;
    return store;
}
