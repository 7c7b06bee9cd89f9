// The state of `stackpeek dap`, and the handlers of its requests.
#pragma once

#include "base/map.h"
#include "client/dap/messages.h"
#include "debugger/caller/held.h"

// What the protocol calls a thread: one of ours, or a goroutine.
struct task {
    uint64_t id;
    const struct thread *thread; // one of these two is NULL
    const struct goroutine *goroutine;
    const struct stack *stack;
    uint64_t first_frame, frame_count; // its frames' ids; 0 until they are asked for
};

// Something with children: a scope, or a variable.
struct container {
    enum { SCOPE_ARGUMENTS, SCOPE_LOCALS, SCOPE_REGISTERS, CONTAINER_VARIABLE } kind;
    struct frame_name frame;
    uint64_t *path;
    size_t path_length;
    bool is_array;
};

// One snapshot as the client sees it. A zeroed one is none.
struct view {
    struct held held;
    struct process *process;
    VEC(struct task) tasks; // in order of id
    VEC(struct frame_run {
        uint64_t first_frame;
        const struct task *task;
    }) frame_runs;
    struct buffer *frame_texts; // by location: the members of its frames, each ending with a zero
    VEC(struct container) containers;
};

struct adapter {
    struct conversation conversation;
    struct daemon_choices daemons;
    uint32_t first_line, first_column;
    // What `attach` asked for.
    pid_t pid;
    struct request request;
    struct core_paths paths;
    VEC(struct path_rule {
        const char *from;
        const char *to;
    }) path_rules;
    struct arena arena;

    struct link link;
    pid_t server; // our private one, or 0
    struct view view;
    // Numbers are never used twice, so one from an earlier snapshot is refused.
    uint64_t last_frame, containers_before;
    bool is_configured, owes_stop, has_ended;
};

// Appends the members of the response's body.
typedef bool request_handler(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                             struct error *error);

request_handler handle_attach, handle_launch, handle_pause, handle_continue;
request_handler handle_threads, handle_stack_trace, handle_modules;
request_handler handle_scopes, handle_variables, handle_evaluate, handle_read_memory;

// Sends the events that tell of a new snapshot.
void announce_stop(struct adapter *adapter);
void adapter_detach(struct adapter *adapter);

void list_tasks(struct view *view);
bool find_frame(const struct view *view, uint64_t id, struct frame_name *name, struct error *error);
