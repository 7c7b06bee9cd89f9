#include "api/common.h"

#include <limits.h>
#include <unistd.h>

_Static_assert((int)STACKPEEK_LIMIT == ERROR_LIMIT, "the codes are the same");

const char *stackpeek_version(void) {
    return STACKPEEK_VERSION;
}

bool guard_enter(struct guarded_call *call, struct guard *guard) {
    // A cancelled thread would leave the lock held.
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
    pthread_mutex_lock(&guard->lock);
    call->guard = guard;
    call->outer_rescue = alloc_set_rescue(&call->rescue);
    call->error.code = ERROR_OTHER;
    *call->error.message = 0;
    return !guard->is_broken ||
           fail_as(&call->error, ERROR_LIMIT, "memory ran out earlier, so this can only be freed");
}

void guard_break(struct guarded_call *call) {
    call->guard->is_broken = true;
    error_set(&call->error, ERROR_LIMIT, "out of memory");
}

void guard_leave(struct guarded_call *call, bool has_failed, stackpeek_error *error) {
    alloc_set_rescue(call->outer_rescue);
    pthread_mutex_unlock(&call->guard->lock);
    pthread_setcancelstate(call->cancel_state, NULL);
    if (has_failed && error) {
        error->code = (enum stackpeek_code)call->error.code;
        *stpncpy(error->message, call->error.message, sizeof error->message - 1) = 0;
    }
}

char *absolute_path(struct arena *arena, const char *path) {
    char here[PATH_MAX];
    if (!path || *path == '/' || !getcwd(here, sizeof here))
        return (char *)arena_text(arena, path);
    char *joined = ARENA_NEW(arena, char, strlen(here) + strlen(path) + 2);
    stpcpy(stpcpy(stpcpy(joined, here), "/"), path);
    return joined;
}

bool request_of_options(const stackpeek_options **options, struct arena *arena,
                        struct request *request, struct error *error) {
    static const stackpeek_options defaults;
    const stackpeek_options *given = *options = *options ?: &defaults;
    uint32_t stop =
        given->flags & (STACKPEEK_STOP_NEVER | STACKPEEK_STOP_ALWAYS | STACKPEEK_FREEZE);
    if (stop & STACKPEEK_STOP_NEVER && stop != STACKPEEK_STOP_NEVER)
        return fail_as(error, ERROR_BAD_REQUEST, "the flags both forbid and demand a stop");
    *request = (struct request){.timeout = given->timeout_ms ? given->timeout_ms * MILLISECOND
                                                             : DEFAULT_TIMEOUT,
                                .stop = stop & STACKPEEK_FREEZE        ? STOP_FREEZE
                                        : stop & STACKPEEK_STOP_ALWAYS ? STOP_ALWAYS
                                        : stop                         ? STOP_NEVER
                                                                       : STOP_AUTO,
                                .no_source = given->flags & STACKPEEK_NO_SOURCE,
                                .debug_dirs = {ARENA_NEW(arena, char *, DEBUG_DIRS_MAX)}};
    struct text_list *dirs = &request->debug_dirs;
    for (const char *const *dir = given->debug_dirs; dir && *dir; dir++) {
        if (dirs->count == DEBUG_DIRS_MAX)
            return fail_as(error, ERROR_BAD_REQUEST, "too many debug directories: the most is %d",
                           DEBUG_DIRS_MAX);
        dirs->items[dirs->count++] = absolute_path(arena, *dir);
    }
    return true;
}

void export_registers(const struct registers *registers, stackpeek_registers *out) {
    *out = (stackpeek_registers){registers->known};
    for (unsigned number = 0; number < REGISTER_MAX; number++)
        out->values[number] = registers_has(registers, number) ? registers->values[number] : 0;
}

stackpeek_symbol *export_symbols(struct arena *arena, struct source_frames frames) {
    stackpeek_symbol *symbols = ARENA_NEW(arena, stackpeek_symbol, frames.count);
    for (size_t i = 0; i < frames.count; i++)
        symbols[i] = (stackpeek_symbol){frames.items[i].function, frames.items[i].file,
                                        frames.items[i].line};
    return symbols;
}
