#include "target/live/recording/dormant.h"

enum { THREADS_MIN = 200, DORMANT_PER_LIVELY = 8, TRIES = 2 };
// While threads keep waking, each is asked, or the lost samples would add up.
#define CALM_TIME SECOND

static uint64_t lively_time(struct sampler *sampler) {
    uint64_t sum = 0;
    char text[THREAD_FILE_MAX];
    vec_each (thread, &sampler->threads) {
        struct thread_files *files =
            thread->is_lively ? process_thread(sampler->process, thread->look.tid) : NULL;
        if (files && thread_file_read(sampler->process, files, FILE_SCHEDSTAT, text))
            sum += parse_schedstat(text).run_ns;
        if (files)
            thread_files_release(files);
    }
    return sum;
}

// The CPU time of all the other threads; 0 if the lively ones would not hold still for it.
static uint64_t dormant_time(struct sampler *sampler) {
    clockid_t clock;
    if (clock_getcpuclockid(sampler->process->identity.pid, &clock))
        return 0;
    uint64_t before = lively_time(sampler);
    for (int i = 0; i < TRIES; i++) {
        uint64_t all = (uint64_t)clock_read(clock), after = lively_time(sampler);
        if (after == before && all > after)
            return all - after;
        before = after;
    }
    return 0;
}

bool dormant_threads_rest(struct sampler *sampler) {
    size_t lively = 0;
    vec_each (thread, &sampler->threads)
        lively += thread->is_lively;
    uint64_t before = sampler->dormant_time;
    bool is_worth_it = sampler->threads.count >= MAX(THREADS_MIN, lively * DORMANT_PER_LIVELY) &&
                       sampler->cadence.last_tick - sampler->last_waking > CALM_TIME;
    sampler->dormant_time = is_worth_it ? dormant_time(sampler) : 0;
    return sampler->dormant_time && sampler->dormant_time == before;
}
