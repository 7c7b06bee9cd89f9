// Which processes a request means.
#pragma once

#include "base/buffer.h"
#include "snapshot/front/caller.h"

// Adds each of them once to `pids`, and to `errors` a framed response for each name that finds none
// that the caller may see.
void list_processes(const struct request *request, const struct caller *caller,
                    struct pid_list *pids, struct buffer *errors);
