#include "target/live/threads/restamp.h"

#include "base/parallel.h"
#include "target/live/threads/by_bpf.h"

enum { STAMPS_PER_CHUNK = 128 };

struct restamping {
    struct live_process *process;
    struct thread_stamp *stamps;
    size_t count;
    bool wants_names;
    atomic_bool any_changed;
};

static void restamp_chunk(void *context, size_t chunk, size_t lane) {
    (void)lane;
    struct restamping *job = context;
    for (size_t i = chunk * STAMPS_PER_CHUNK; i < MIN(job->count, (chunk + 1) * STAMPS_PER_CHUNK);
         i++) {
        struct thread_stamp *stamp = &job->stamps[i];
        struct thread_files *files = process_thread(job->process, stamp->tid);
        if (job->wants_names && files) {
            read_thread_name(job->process, files, stamp->name);
        } else if (!files || !stamp->stamp || read_stamp(job->process, files) != stamp->stamp) {
            stamp->stamp = 0;
            job->any_changed = true;
        }
        if (files)
            thread_files_release(files);
    }
}

static bool restamp_from_records(const struct task_records *records, struct thread_stamp *stamps,
                                 size_t count) {
    bool any_changed = false;
    for (struct thread_stamp *stamp = stamps; stamp < stamps + count; stamp++) {
        const struct task_record *record = task_records_find(records, stamp->tid);
        if (record)
            memcpy(stamp->name, record->name, sizeof stamp->name - 1);
        if (recorded_stamp(record) != stamp->stamp)
            stamp->stamp = 0;
        any_changed |= !stamp->stamp;
    }
    return any_changed;
}

bool restamp_threads(struct live_process *process, struct thread_stamp *stamps, size_t count) {
    if (record_threads(process, false))
        return restamp_from_records(&process->records, stamps, count);
    struct restamping job = {process, stamps, count};
    size_t chunks = howmany(count, STAMPS_PER_CHUNK);
    parallel_for(chunks, chunks / 2, restamp_chunk, &job);
    job.wants_names = true;
    if (job.any_changed)
        parallel_for(chunks, chunks / 2, restamp_chunk, &job);
    return job.any_changed;
}
