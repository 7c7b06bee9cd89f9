#include "model/request.h"

static void copy_texts(struct text_list *list, struct arena *arena) {
    list->items = arena_copy(arena, list->items, list->count * sizeof(char *));
    for (size_t i = 0; i < list->count; i++)
        list->items[i] = (char *)arena_text(arena, list->items[i]);
}

struct request request_copy(const struct request *request, struct arena *arena) {
    struct request copy = *request;
    copy.pids = arena_copy(arena, request->pids, request->pid_count * sizeof(pid_t));
    copy_texts(&copy.names, arena);
    copy_texts(&copy.threads, arena);
    copy_texts(&copy.debug_dirs, arena);
    return copy;
}

#define REFUSE(...) fail_as(error, ERROR_BAD_REQUEST, __VA_ARGS__)

static bool check_recording(const struct request *request, struct error *error) {
    const struct recording *recording = &request->recording;
    if (recording->rate > RATE_MAX)
        return REFUSE("the rate is too high: the most is %d Hz", RATE_MAX);
    if (recording->duration > DURATION_MAX)
        return REFUSE("the duration is too long: the most is a year");
    if (recording->interval < INTERVAL_MIN || recording->interval > INTERVAL_MAX)
        return REFUSE("the interval between parts must be from 100 ms to a minute");
    if (request->threads.count > RECORDED_THREADS_MAX)
        return REFUSE("too many threads are named: the most for a recording is %d",
                      RECORDED_THREADS_MAX);
    return (request->stop != STOP_FREEZE && request->engine == ENGINE_NATIVE) ||
           REFUSE("a recording can neither freeze a process nor use another engine");
}

bool request_check(const struct request *request, struct error *error) {
    if (!request->pid_count && !request->names.count)
        return REFUSE("name a process, by its id or its name");
    return request_check_options(request, error) &&
           (!request->recording.rate || check_recording(request, error));
}

bool request_check_options(const struct request *request, struct error *error) {
    if (request->names.count > NAMES_MAX)
        return REFUSE("too many process names: the most is %d", NAMES_MAX);
    if (request->debug_dirs.count > DEBUG_DIRS_MAX)
        return REFUSE("too many debug directories: the most is %d", DEBUG_DIRS_MAX);
    if (request->timeout > TIMEOUT_MAX)
        return REFUSE("the timeout is too long: the most is one hour");
    if (request->stop > STOP_FREEZE || request->engine > ENGINE_LIBUNWIND)
        return REFUSE("the stop policy or the engine is not one that this version knows");
    if (request->stop == STOP_NEVER && request->engine == ENGINE_LIBUNWIND)
        return REFUSE("the libunwind engine must stop threads, and the stop policy is \"never\"");
    for (size_t i = 0; i < request->pid_count; i++)
        if (request->pids[i] <= 0)
            return REFUSE("%d is not a process id", request->pids[i]);
    for (size_t i = 0; i < request->debug_dirs.count; i++)
        if (*request->debug_dirs.items[i] != '/')
            return REFUSE("a debug directory must be an absolute path");
    return true;
}
