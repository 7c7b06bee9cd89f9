// A live process as a worker sees it: a target whose every call goes to a capturer.
#pragma once

#include "target/live/channel.h"
#include "target/samples.h"

// Mappings that were asked for ahead of need. The answers come in this order.
struct early_files {
    struct early_file {
        uint64_t address; // 0 once it has been taken
        int fd;
    } items[EXPECTED_MAPPINGS_MAX];
    size_t count, answered;
};

struct remote {
    struct target target;
    int channels[CHANNEL_COUNT];
    bool is_lost[CHANNEL_COUNT]; // it timed out or closed, and the capturer must be replaced
    struct buffer answers[CHANNEL_COUNT];
    struct early_files early;
    bool is_survey_asked;     // by the front, for the first call of `survey`
    int memory;               // the process's own, once many reads are expected; or -1
    struct error error;       // why a look was refused, if it has a message
    bool has_new_credentials; // as of the last error; only another capturer may read it then
};

// The channels stay the caller's.
void remote_init(struct remote *remote, pid_t pid, const int channels[CHANNEL_COUNT],
                 int64_t deadline);
void remote_free(struct remote *remote);

// Replaces `batch` with the samples since the last call; the first starts the sampling. `looks` say
// how to copy some threads from now on.
bool remote_sample(struct remote *remote, const struct sample_plan *plan, const struct look *looks,
                   size_t look_count, struct buffer *batch);
