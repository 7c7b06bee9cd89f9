#include "model/wait.h"

const char *wait_kind_name(enum wait_kind kind) {
    static const char *const names[WAIT_KIND_COUNT] = {
        "unknown", "mutex",     "rwlock", "join",  "condition", "semaphore", "futex",
        "child",   "file_lock", "read",   "write", "accept",    "connect",   "sleep"};
    return names[kind];
}

const char *wait_object_name(enum wait_object object) {
    static const char *const names[OBJECT_COUNT] = {NULL, "file", "pipe", "socket"};
    return names[object];
}
