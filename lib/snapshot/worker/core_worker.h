// The worker that reads a core file.
//
// Its front first sends it the core. It then sends ASK_OPEN_PATH, or ASK_OPEN_MAPPING for the
// executable that the user gave, as often as it likes; and at last ANSWER_DONE with framed
// responses.
#pragma once

#include "snapshot/stacks/view.h"
#include "target/core/core.h"

struct core_job {
    const struct core_paths *paths;
    const struct request *request;
    int64_t deadline;
};

// Takes over a freshly forked process. `job` is a core_job.
void core_worker_run(int front, const void *job);

// The snapshot of an open core, which is the view's target and is in the file `fd`; or NULL.
struct process *core_process(struct core *core, int fd, struct process_view *view,
                             const struct request *asked, struct error *error);
