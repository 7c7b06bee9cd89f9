#include "debugger/caller/held.h"

static void take_handle(void *handle, const WIRE(Response) *response) {
    if (response->body_case == RESPONSE_BODY(RETAINED))
        *(uint64_t *)handle = response->retained->snapshot;
}

struct process *held_take(struct held *held, const struct request *request,
                          const struct core_paths *paths, struct error *error) {
    WIRE(Retain) retain = WIRE_INIT(RETAIN);
    retain.stop = (int)request->stop;
    retain.lifetime_ms = LIFETIME_MAX / MILLISECOND;
    retain.with_process = true;
    WIRE(CoreFile) core = WIRE_INIT(CORE_FILE);
    core.path = wire_bytes(paths->core);
    core.executable = wire_bytes(paths->executable);
    core.sysroot = wire_bytes(paths->sysroot);
    WIRE(DebuggerRequest) message = WIRE_INIT(DEBUGGER_REQUEST);
    message.subject_case = paths->core ? SUBJECT(CORE) : SUBJECT(PID);
    if (paths->core)
        message.core = &core;
    else
        message.pid = *request->pids;
    message.n_debug_dirs = request->debug_dirs.count;
    message.debug_dirs = NEW_ARRAY(ProtobufCBinaryData, message.n_debug_dirs);
    for (size_t i = 0; i < message.n_debug_dirs; i++)
        message.debug_dirs[i] = wire_bytes(request->debug_dirs.items[i]);
    message.naming = request->no_source ? NAMING(FUNCTIONS) : NAMING(SOURCE);
    message.action_case = ACTION(RETAIN);
    message.retain = &retain;
    struct process *process;
    held->timeout = request->timeout;
    link_ask(held->link, &message, held->timeout, &process, take_handle, &held->handle, error);
    free(message.debug_dirs);
    return process;
}

static bool ask(struct held *held, WIRE(DebuggerRequest__ActionCase) kind, void *action,
                struct process **process, link_listener *listen, void *context,
                struct error *error) {
    WIRE(DebuggerRequest) message = WIRE_INIT(DEBUGGER_REQUEST);
    message.subject_case = SUBJECT(SNAPSHOT);
    message.snapshot = held->handle;
    message.action_case = kind;
    message.unwind = action; // the actions are a union of pointers
    return link_ask(held->link, &message, held->timeout, process, listen, context, error);
}

bool held_release(struct held *held, struct error *error) {
    WIRE(Release) release = WIRE_INIT(RELEASE);
    bool ok = ask(held, ACTION(RELEASE), &release, NULL, NULL, NULL, error);
    held->handle = 0;
    return ok;
}

static void take_state(void *context, const WIRE(Response) *response) {
    struct frame_state *state = context;
    if (response->body_case != RESPONSE_BODY(FRAME_STATES) || !response->frame_states->n_states)
        return;
    state->cfa = response->frame_states->states[0]->cfa;
    registers_decode(response->frame_states->states[0]->registers, REGISTER_MAX, &state->registers);
}

bool held_state(struct held *held, struct frame_name name, struct frame_state *state,
                struct error *error) {
    WIRE(Page) page = WIRE_INIT(PAGE);
    page.first = name.location;
    page.count = 1;
    WIRE(ListFrames) list = WIRE_INIT(LIST_FRAMES);
    list.tid = name.tid;
    list.goroutine = name.goroutine;
    list.page = &page;
    *state = (struct frame_state){0};
    return ask(held, ACTION(LIST_FRAMES), &list, NULL, take_state, state, error);
}

static void take_memory(void *context, const WIRE(Response) *response) {
    struct memory_read *read = context;
    if (response->body_case == RESPONSE_BODY(MEMORY) &&
        (read->size = MIN(read->size, response->memory->data.len)))
        memcpy(read->out, response->memory->data.data, read->size);
}

bool held_read(struct held *held, struct memory_read *read, struct error *error) {
    WIRE(ReadMemory) message = WIRE_INIT(READ_MEMORY);
    message.address = read->address;
    message.size = (uint32_t)MIN(read->size, MEMORY_READ_MAX);
    return ask(held, ACTION(READ_MEMORY), &message, NULL, take_memory, read, error);
}

struct process *held_modules(struct held *held, struct error *error) {
    WIRE(ListModules) list = WIRE_INIT(LIST_MODULES);
    struct process *process;
    ask(held, ACTION(LIST_MODULES), &list, &process, NULL, NULL, error);
    return process;
}

static void take_variables(void *context, const WIRE(Response) *response) {
    const struct variable_query *query = context;
    if (response->body_case == RESPONSE_BODY(VARIABLES))
        for (size_t i = 0; i < response->variables->n_variables; i++)
            query->take(query->context, query->first + i, response->variables->variables[i]);
}

bool held_variables(struct held *held, struct variable_query *query, struct error *error) {
    WIRE(Page) page = WIRE_INIT(PAGE);
    page.first = query->first;
    page.count = query->count;
    WIRE(ListVariables) list = WIRE_INIT(LIST_VARIABLES);
    list.tid = query->frame.tid;
    list.goroutine = query->frame.goroutine;
    list.location = query->frame.location;
    list.frame = query->frame.frame;
    list.path = query->path;
    list.n_path = query->path_length;
    list.page = &page;
    return ask(held, ACTION(LIST_VARIABLES), &list, NULL, take_variables, query, error);
}
