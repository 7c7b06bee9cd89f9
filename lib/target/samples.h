// What a live target yields while it is being recorded.
//
// At each tick every thread is found either parked or running, and that first sight alone decides
// which of the two is counted. A stack that cannot be had at once is owed, and never replaced by
// one that is easier to get.
#pragma once

#include "target/target.h"

struct sample_plan {
    int64_t period;
    int64_t duration; // 0 for no limit
    int64_t until;    // when the samples so far are wanted
    uint8_t stop;     // enum stop_policy, for running threads
    bool on_cpu;
    bool is_last; // what is still owed is handed over as missed
    uint8_t thread_count;
    char threads[RECORDED_THREADS_MAX][THREAD_NAME_SIZE]; // ids or names; none means all
};

enum sample_kind {
    // These come with a copy.
    SAMPLE_PARKED,
    SAMPLE_RUNNING,
    SAMPLE_MISSED, // it has at most the pc and sp of the wait that the thread was seen in
    // These do not.
    SAMPLE_STILL, // the last SAMPLE_PARKED holds
    SAMPLE_GONE,
};

struct sample {
    pid_t tid;
    uint32_t kind;
    uint32_t count; // how many periods it stands for
};

static inline bool sample_has_copy(struct sample sample) {
    return sample.kind < SAMPLE_STILL;
}

enum sampler_state { SAMPLER_GOING, SAMPLER_ENDED, SAMPLER_PROGRAM_CHANGED };

// A sample_batch is followed by samples, and each of those perhaps by a packed copy.
struct sample_batch {
    int64_t duration; // since the last batch
    uint32_t ticks;
    uint8_t state; // enum sampler_state
    bool has_stopped_threads;
};

// A copy, and then the bytes of its ranges.
void copy_pack(const struct thread_copy *copy, struct buffer *out);
// The ranges point into the cursor's bytes.
struct thread_copy copy_unpack(struct cursor *cursor);
