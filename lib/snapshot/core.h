// Takes a snapshot from a core file. The calling process opens files, with its own rights, for a
// worker that parses them with none.
#pragma once

#include "model/request.h"
#include "model/snapshot.h"

// Adds a process or a failure. The request's `pids`, `names`, `stop` and `engine` do not apply.
void core_snapshot(const struct core_paths *paths, const struct request *request,
                   struct snapshot *snapshot);
