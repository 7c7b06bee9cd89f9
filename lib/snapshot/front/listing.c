#include "snapshot/front/listing.h"

#include "base/io.h"
#include "base/map.h"
#include "proto/response.h"

// One of the caller's own that it may not see here is listed, so that it learns to look elsewhere.
static bool may_list(const struct caller *caller, pid_t pid) {
    struct process_identity process;
    struct error error;
    if (!caller->judge)
        return true;
    if (!process_identify(pid, &process, NULL))
        return false;
    bool may = process.uid == caller->uid ||
               caller_rights(caller, &process, RIGHT_STACKS, OCCASION_LISTING, &error);
    close_fd(&process.directory);
    return may;
}

static void add_once(struct pid_list *pids, struct map *seen, pid_t pid) {
    if (!map_get(seen, (uint64_t)pid))
        vec_push(pids, pid);
    map_put(seen, (uint64_t)pid, true);
}

void list_processes(const struct request *request, const struct caller *caller,
                    struct pid_list *pids, struct buffer *errors) {
    struct map seen = {0};
    for (size_t i = 0; i < request->pid_count; i++)
        add_once(pids, &seen, request->pids[i]);
    struct pid_list named[NAMES_MAX] = {0};
    if (request->names.count)
        processes_named(&request->names, named);
    for (size_t i = 0; i < request->names.count; i++) {
        bool any = false;
        vec_each (pid, &named[i])
            if (may_list(caller, *pid)) {
                add_once(pids, &seen, *pid);
                any = true;
            }
        vec_free(&named[i]);
        if (any)
            continue;
        struct error error;
        if (proc_is_mounted(&error))
            error_set(&error, ERROR_NO_PROCESS, "no process is named \"%s\"",
                      request->names.items[i]);
        response_encode_error(request->id, 0, &error, false, errors);
    }
    map_free(&seen);
}
