#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/util.h"

struct job {
    void (*work)(void *context, size_t index, size_t lane);
    void *context;
    size_t count;
    atomic_size_t next, lanes;
};

static void *run_lane(void *argument) {
    struct job *job = argument;
    size_t lane = job->lanes++;
    for (size_t index; (index = job->next++) < job->count;)
        job->work(job->context, index, lane);
    return NULL;
}

size_t usable_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
}

void parallel_for(size_t count, size_t threads,
                  void (*work)(void *context, size_t index, size_t lane), void *context) {
    struct job job = {.work = work, .context = context, .count = count};
    threads = MIN(MIN(threads, count), PARALLEL_MAX);
    if (threads > 1)
        threads = MIN(threads, usable_processors());
    pthread_t others[PARALLEL_MAX];
    size_t started = 0;
    while (started + 1 < threads && pthread_create(&others[started], NULL, run_lane, &job) == 0)
        started++;
    run_lane(&job);
    while (started)
        pthread_join(others[--started], NULL);
}
