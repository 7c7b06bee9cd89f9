#include "proto/debugger.h"

#include "model/rights.h"

#define REFUSE(...) fail_as(error, ERROR_BAD_REQUEST, __VA_ARGS__)

enum {
    OF_PID = 1 << SUBJECT(PID),
    OF_SNAPSHOT = 1 << SUBJECT(SNAPSHOT),
    OF_LIST = 1 << SUBJECT(MODULE_LIST),
    OF_CORE = 1 << SUBJECT(CORE),
};

// Made-up registers would make a walk read any memory, so unwinding needs that right too.
static const struct action {
    unsigned subjects, rights;
    const char *rule;
} actions[] = {
    [ACTION(UNWIND)] = {OF_PID | OF_LIST, RIGHT_REGISTERS | RIGHT_MEMORY,
                        "unwind takes a pid or a module list"},
    [ACTION(SYMBOLIZE)] = {OF_PID | OF_LIST | OF_SNAPSHOT, 0,
                           "symbolize takes a pid, a module list or a snapshot"},
    [ACTION(LIST_MODULES)] = {OF_PID | OF_LIST | OF_SNAPSHOT, 0,
                              "list_modules takes a pid, a module list or a snapshot"},
    [ACTION(RETAIN)] = {OF_PID | OF_CORE, RIGHT_REGISTERS, "retain takes a pid or a core"},
    [ACTION(LIST_THREADS)] = {OF_SNAPSHOT, 0, "list_threads takes a snapshot"},
    [ACTION(LIST_FRAMES)] = {OF_SNAPSHOT, RIGHT_REGISTERS, "list_frames takes a snapshot"},
    [ACTION(LIST_VARIABLES)] = {OF_SNAPSHOT, RIGHT_REGISTERS | RIGHT_MEMORY,
                                "list_variables takes a snapshot"},
    [ACTION(READ_MEMORY)] = {OF_SNAPSHOT, RIGHT_MEMORY, "read_memory takes a snapshot"},
    [ACTION(RELEASE)] = {OF_SNAPSHOT, 0, "release takes a snapshot"},
};

static bool is_absolute_or_empty(ProtobufCBinaryData path) {
    return !path.len || *path.data == '/';
}

static bool check_paths(const WIRE(DebuggerRequest) *message, struct error *error) {
    const WIRE(CoreFile) *core = message->core;
    if (message->subject_case == SUBJECT(CORE))
        return (core->path.len && is_absolute_or_empty(core->path) &&
                is_absolute_or_empty(core->executable) && is_absolute_or_empty(core->sysroot)) ||
               REFUSE("a core, its executable and its sysroot must be absolute paths");
    return message->subject_case != SUBJECT(MODULE_LIST) ||
           is_absolute_or_empty(message->module_list->sysroot) ||
           REFUSE("a sysroot must be an absolute path");
}

static bool check_action(const WIRE(DebuggerRequest) *message, struct error *error) {
    switch (message->action_case) {
    case ACTION(UNWIND):
        if (message->subject_case == SUBJECT(MODULE_LIST) && !message->unwind->n_memory)
            return REFUSE("without a pid to read from, unwinding needs a copy of the stack");
        return message->unwind->n_memory <= GIVEN_RANGES_MAX ||
               REFUSE("too many ranges of memory: the most is %d", GIVEN_RANGES_MAX);
    case ACTION(RETAIN):
        if (message->naming == NAMING(NONE))
            return REFUSE("a retained snapshot always has names");
        return message->retain->lifetime_ms * MILLISECOND <= LIFETIME_MAX ||
               REFUSE("the lifetime is too long: the most is a day");
    case ACTION(LIST_VARIABLES):
        return message->list_variables->n_path <= VARIABLE_PATH_MAX ||
               REFUSE("the path is too long: the most is %d", VARIABLE_PATH_MAX);
    case ACTION(READ_MEMORY):
        return message->read_memory->size <= MEMORY_READ_MAX ||
               REFUSE("too much memory at once: the most is %zu bytes", MEMORY_READ_MAX);
    default:
        return true;
    }
}

bool debugger_request_decode(const WIRE(DebuggerRequest) *message, struct request *request,
                             struct error *error) {
    static const pid_t any = 1;
    const struct action *action = &actions[message->action_case];
    if (!action->rule)
        return REFUSE("the debugger request has no action that this version knows");
    if (!(action->subjects >> message->subject_case & 1))
        return REFUSE("%s", action->rule);
    if ((unsigned)message->naming > NAMING(NONE))
        return REFUSE("the naming is not one that this version knows");
    request->pids = message->subject_case == SUBJECT(PID) ? &message->pid : &any;
    request->pid_count = 1;
    request->no_source = message->naming != NAMING(SOURCE);
    if (message->action_case == ACTION(RETAIN))
        request->stop = (enum stop_policy)message->retain->stop;
    return check_paths(message, error) && check_action(message, error) &&
           request_check(request, error);
}

unsigned debugger_rights_needed(const WIRE(DebuggerRequest) *message,
                                const struct request *request) {
    bool names_files = 1 << message->subject_case & (OF_LIST | OF_CORE);
    return rights_needed(request) | RIGHT_ADDRESSES | actions[message->action_case].rights |
           (names_files ? RIGHT_FILES : 0);
}

const char *wire_text(struct arena *arena, ProtobufCBinaryData bytes) {
    return bytes.len ? arena_copy(arena, bytes.data, bytes.len) : NULL;
}

ProtobufCBinaryData wire_bytes(const char *text) {
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

void registers_decode(const WIRE(Registers) *message, unsigned count, struct registers *registers) {
    *registers = (struct registers){0};
    for (unsigned number = 0; message && number < MIN(count, message->n_values); number++)
        if (message->known >> number & 1)
            registers_set(registers, number, message->values[number]);
}

WIRE(Registers) *registers_encode(const struct registers *registers, unsigned count,
                                  struct arena *arena) {
    WIRE(Registers) *message = ARENA_NEW(arena, WIRE(Registers), 1);
    stackpeek__v1__registers__init(message);
    message->known = registers->known;
    message->n_values = count;
    message->values = ARENA_NEW(arena, uint64_t, count);
    for (unsigned number = 0; number < count; number++)
        if (registers_has(registers, number))
            message->values[number] = registers->values[number];
    return message;
}
