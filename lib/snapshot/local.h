// Takes snapshots with no daemon: the calling process is the front.
#pragma once

#include "model/request.h"
#include "model/snapshot.h"

// Adds the request's processes and failures to `snapshot`. The helper processes have been told to
// go by then, and local_finish waits for them: whatever is done in between overlaps their exit.
struct local_front *local_snapshot(const struct request *request, struct snapshot *snapshot);
void local_finish(struct local_front *front);
