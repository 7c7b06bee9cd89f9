// stackpeek dap: a read-only debug adapter over retained snapshots.
#include "client/dap/adapter.h"

#include <signal.h>

#include "client/common/selection.h"

#define READ_ONLY "stackpeek only reads snapshots, and never changes or controls the target"

static bool handle_initialize(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                              struct error *error) {
    if (strcmp(get_text(arguments, "pathFormat") ?: "path", "path") != 0)
        return fail_as(error, ERROR_UNSUPPORTED, "the pathFormat must be \"path\"");
    adapter->first_line = !json_is_false(json_object_get(arguments, "linesStartAt1"));
    adapter->first_column = !json_is_false(json_object_get(arguments, "columnsStartAt1"));
    put_true(body, "supportsConfigurationDoneRequest");
    put_true(body, "supportsDelayedStackTraceLoading");
    put_true(body, "supportsEvaluateForHovers");
    put_true(body, "supportsModulesRequest");
    put_true(body, "supportsReadMemoryRequest");
    return true;
}

// Editors send their breakpoints unasked, and show each one's message beside it.
static bool handle_breakpoints(struct adapter *adapter, const json_t *arguments,
                               struct buffer *body, struct error *error) {
    (void)adapter, (void)error;
    const json_t *asked =
        json_object_get(arguments, "breakpoints") ?: json_object_get(arguments, "filters");
    open_list(body, "breakpoints");
    for (size_t i = 0; i < json_array_size(asked); i++) {
        open_item(body);
        buffer_text(body, "\"verified\":false,\"message\":\"" READ_ONLY "\"}");
    }
    buffer_char(body, ']');
    return true;
}

static bool is_one_of(const char *command, const char *words) {
    size_t length = strlen(command);
    for (const char *at = words; *at; at += strcspn(at, " ") + 1)
        if (strcspn(at, " ") == length && strncmp(at, command, length) == 0)
            return true;
    return false;
}

static bool dispatch(struct adapter *adapter, const char *command, const json_t *arguments,
                     struct buffer *body, struct error *error) {
    static const struct {
        const char *commands; // each is followed by a space
        request_handler *handle;
        bool needs_snapshot;
    } handlers[] = {
        {"stackTrace ", handle_stack_trace, true},
        {"scopes ", handle_scopes, true},
        {"variables ", handle_variables, true},
        {"evaluate ", handle_evaluate, true},
        {"readMemory ", handle_read_memory, true},
        {"modules ", handle_modules, true},
        {"pause ", handle_pause, true},
        {"continue ", handle_continue, true},
        {"threads ", handle_threads},
        {"initialize ", handle_initialize},
        {"attach ", handle_attach},
        {"launch ", handle_launch},
        {"setBreakpoints setFunctionBreakpoints setExceptionBreakpoints setDataBreakpoints "
         "setInstructionBreakpoints ",
         handle_breakpoints},
    };
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (is_one_of(command, handlers[i].commands))
            return handlers[i].needs_snapshot && !adapter->view.process
                       ? fail_as(error, ERROR_BAD_REQUEST, "attach to a process or a core first")
                       : handlers[i].handle(adapter, arguments, body, error);
    if (strcmp(command, "configurationDone") == 0)
        return adapter->is_configured = true;
    if (strcmp(command, "disconnect") == 0)
        return adapter->has_ended = true;
    if (is_one_of(command, "next stepIn stepOut stepBack reverseContinue goto restart restartFrame "
                           "setVariable setExpression writeMemory terminate terminateThreads "))
        return fail_as(error, ERROR_UNSUPPORTED, "%s is refused: " READ_ONLY, command);
    if (strcmp(command, "source") == 0)
        return fail(error, "the source file is not here; \"sourceMap\" can say where it is");
    return fail_as(error, ERROR_UNSUPPORTED, "the request \"%.64s\" is not supported", command);
}

// `message` is NULL if it could not be parsed, and `error` then says why.
static void answer(struct adapter *adapter, const json_t *message, struct buffer *body,
                   struct error *error) {
    const char *command = get_text(message, "command");
    bool is_request = command && strcmp(get_text(message, "type") ?: "", "request") == 0;
    if (message && !is_request)
        error_set(error, ERROR_BAD_REQUEST,
                  "malformed message: it is not a request with a command");
    body->count = 0;
    bool ok = is_request &&
              dispatch(adapter, command, json_object_get(message, "arguments"), body, error);
    send_response(&adapter->conversation, json_integer_value(json_object_get(message, "seq")),
                  command ?: "", ok ? NULL : error, buffer_bytes(body));
    if (ok && strcmp(command, "initialize") == 0)
        send_event(&adapter->conversation, "initialized", (struct bytes){0});
    if (adapter->owes_stop && adapter->is_configured)
        announce_stop(adapter);
}

static void parse_arguments(struct adapter *adapter, int count, char **arguments) {
    static const struct option options[] = {
        {"socket", required_argument, NULL, OPTION_SOCKET},
        {"no-daemon", no_argument, NULL, OPTION_NO_DAEMON},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct selection selection = {0};
    for (int option; (option = next_option(count, arguments, "", options)) != -1;)
        selection_take_option(&selection, option);
    if (optind < count)
        usage_error("dap takes its target from the editor's attach request, not \"%s\"",
                    arguments[optind]);
    adapter->daemons = selection_daemons(&selection);
}

int command_dap(int count, char **arguments) {
    struct adapter adapter = {.first_line = 1, .first_column = 1, .link.socket = -1};
    parse_arguments(&adapter, count, arguments);
    signal(SIGPIPE, SIG_IGN);
    struct buffer body = {0};
    struct error error;
    enum arrival arrival = ENDED;
    for (json_t *message;
         !adapter.has_ended &&
         (arrival = message_receive(&adapter.conversation, &message, &error)) < ENDED;) {
        answer(&adapter, message, &body, &error);
        json_decref(message);
    }
    conversation_flush(&adapter.conversation);
    if (arrival == ENDED_MALFORMED)
        complain("%s", error.message);
    adapter_detach(&adapter);
    vec_free(&body);
    vec_free(&adapter.conversation.input);
    vec_free(&adapter.conversation.output);
    return arrival == ENDED_MALFORMED ? EXIT_UNREADABLE : 0;
}
