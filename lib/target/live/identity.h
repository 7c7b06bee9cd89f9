// Finding processes and their owners. Nothing here waits for the process, so a front may call it.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct process_identity {
    pid_t pid;
    int directory; // /proc/PID, which stays with this process even if the number is reused
    uid_t uid;
    gid_t gid;
    bool is_nested; // in a PID namespace below ours
};

// `id` may be that of any of its threads. The caller closes the directory.
bool process_identify(pid_t id, struct process_identity *identity, struct error *error);
bool process_exists(const struct process_identity *identity);

struct pid_list {
    pid_t *items;
    size_t count, capacity;
};

// Adds each process but this one whose command name or executable's base name is `name`.
void processes_named(const char *name, struct pid_list *found);
