#include "model/goroutine.h"

const char *goroutine_state_name(enum goroutine_state state) {
    static const char *const names[GOROUTINE_STATE_COUNT] = {
        [GOROUTINE_UNKNOWN] = "unknown", [GOROUTINE_RUNNABLE] = "runnable",
        [GOROUTINE_RUNNING] = "running", [GOROUTINE_SYSCALL] = "syscall",
        [GOROUTINE_WAITING] = "waiting", [GOROUTINE_PREEMPTED] = "preempted",
        [GOROUTINE_LEAKED] = "leaked",
    };
    return names[state];
}

const char *goroutine_awaited_name(enum goroutine_awaited awaited) {
    static const char *const names[AWAITED_COUNT] = {
        [AWAITED_CHANNEL] = "channel", [AWAITED_MUTEX] = "mutex", [AWAITED_RWMUTEX] = "rwmutex"};
    return names[awaited];
}
