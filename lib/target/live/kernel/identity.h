// Finding processes and their owners. Nothing here waits for the process, so a front may call it.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "model/request.h"

struct process_identity {
    pid_t pid;
    int directory; // /proc/PID, which stays with this process even if the number is reused
    pid_t parent;
    uid_t uid;
    gid_t gid;
    bool has_no_memory; // a kernel thread, or one whose main thread has exited
    bool has_one_thread;
    bool is_nested;     // in a PID namespace below ours
    bool has_mixed_ids; // its real, effective and saved ones differ, as in a set-user-ID program
    // Changes when it gains or gives up privilege for good, but not with seteuid.
    uint64_t credentials;
};

bool proc_is_mounted(struct error *error);

// `id` may be that of any of its threads. The caller closes the directory.
bool process_identify(pid_t id, struct process_identity *identity, struct error *error);
// Reads the rest again through the directory. False if the process is gone.
bool process_refresh(struct process_identity *identity);
bool process_exists(const struct process_identity *identity);

struct pid_list {
    pid_t *items;
    size_t count, capacity;
};

// The path that an `exe` link names, without " (deleted)".
bool read_executable(int directory, const char *link, char path[PATH_MAX]);

// Adds each process but this one whose command name or executable's base name is one of `names` to
// the list of the same index.
void processes_named(const struct text_list *names, struct pid_list *found);
