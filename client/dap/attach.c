// Taking snapshots, and telling the client of them.
#include <limits.h>
#include <sys/wait.h>

#include "base/io.h"
#include "client/dap/adapter.h"
#include "debugger/front/private_front.h"
#include "snapshot/front/child.h"

#define REFUSE(...) fail_as(error, ERROR_BAD_REQUEST, __VA_ARGS__)

static void drop_view(struct adapter *adapter) {
    struct view *view = &adapter->view;
    for (size_t i = 0; view->frame_texts && i < view->process->locations.count; i++)
        vec_free(&view->frame_texts[i]);
    free(view->frame_texts);
    process_free(view->process);
    adapter->containers_before += view->containers.count;
    vec_free(&view->tasks);
    vec_free(&view->frame_runs);
    vec_free(&view->containers);
    *view = (struct view){0};
}

static void hang_up(struct adapter *adapter) {
    link_close(&adapter->link);
    if (adapter->server)
        waitpid(adapter->server, NULL, 0);
    adapter->server = 0;
}

void adapter_detach(struct adapter *adapter) {
    drop_view(adapter);
    hang_up(adapter);
    vec_free(&adapter->path_rules);
    arena_free(&adapter->arena);
}

static void run_server(int socket, const void *unused) {
    (void)unused;
    private_front_run(socket);
}

static struct process *take_privately(struct adapter *adapter, struct held *held,
                                      struct error *error) {
    hang_up(adapter);
    pid_t server = child_start_trusted(run_server, NULL, &adapter->link.socket, error);
    if (server < 0)
        return NULL;
    adapter->server = server;
    return held_take(held, &adapter->request, &adapter->paths, error);
}

// As with the command, a daemon that was named must serve us, and one that was not may.
static struct process *take_anew(struct adapter *adapter, struct held *held, struct error *error) {
    hang_up(adapter);
    if (!adapter->daemons.count || adapter->paths.core)
        return take_privately(adapter, held, error);
    struct process *process = link_connect(&adapter->link, &adapter->daemons, error)
                                  ? held_take(held, &adapter->request, &adapter->paths, error)
                                  : NULL;
    if (adapter->daemons.is_named)
        return process;
    // A grant without memory would show no variables, where our own rights might.
    char byte;
    if (process && held_read(held, &(struct memory_read){0, &byte, 1}, error))
        return process;
    process_free(process);
    return take_privately(adapter, held, error);
}

// The snapshot before it stays if this one fails.
static bool take_snapshot(struct adapter *adapter, struct error *error) {
    struct held held = {&adapter->link};
    bool is_linked = adapter->view.process && adapter->link.socket >= 0;
    struct process *process =
        is_linked ? held_take(&held, &adapter->request, &adapter->paths, error) : NULL;
    if (process)
        held_release(&adapter->view.held, error);
    else if (!is_linked || adapter->link.socket < 0)
        process = take_anew(adapter, &held, error);
    if (!process)
        return false;
    drop_view(adapter);
    adapter->view = (struct view){held, process};
    list_tasks(&adapter->view);
    return adapter->owes_stop = true;
}

// `*path` is NULL if none is given.
static bool get_path(struct adapter *adapter, const json_t *given, const char **path,
                     struct error *error) {
    const char *text = json_string_value(given);
    *path = NULL;
    if (given && !text)
        return REFUSE("a path must be a string");
    char resolved[PATH_MAX];
    if (text && *text && !realpath(text, resolved))
        return fail(error, "%s: %m", text);
    if (text && *text)
        *path = arena_text(&adapter->arena, resolved);
    return true;
}

// Other adapters have taught editors and their users a second name.
static const json_t *either(const json_t *arguments, const char *key, const char *other) {
    return json_object_get(arguments, key) ?: json_object_get(arguments, other);
}

// A process picker gives it as a string.
static bool get_pid(const json_t *given, pid_t *pid, struct error *error) {
    char *end = "";
    long long number = json_is_string(given) ? strtoll(json_string_value(given), &end, 10)
                                             : json_integer_value(given);
    *pid = (pid_t)number;
    return (!*end && number > 0 && number <= INT_MAX) ||
           REFUSE("attach needs \"pid\", a process id, or \"core\", the path of a core file");
}

static bool get_debug_dirs(struct adapter *adapter, const json_t *given, struct error *error) {
    struct text_list *dirs = &adapter->request.debug_dirs;
    if (given && !json_is_array(given))
        return REFUSE("\"debugDirs\" must be a list of paths");
    dirs->items = ARENA_NEW(&adapter->arena, char *, json_array_size(given));
    for (size_t i = 0; i < json_array_size(given); i++) {
        const char *path;
        if (!get_path(adapter, json_array_get(given, i), &path, error))
            return false;
        if (path)
            dirs->items[dirs->count++] = (char *)path;
    }
    return true;
}

static bool get_path_rules(struct adapter *adapter, json_t *given, struct error *error) {
    const char *from;
    json_t *to;
    bool ok = !given || json_is_object(given);
    json_object_foreach (given, from, to)
        if ((ok = ok && json_is_string(to)))
            vec_push(&adapter->path_rules, {arena_text(&adapter->arena, from),
                                            arena_text(&adapter->arena, json_string_value(to))});
    // Lua has one kind of table, so an empty one may come as a list.
    return ok || (json_is_array(given) && !json_array_size(given)) ||
           REFUSE("\"sourceMap\" must be an object like {\"/build\": \"/home/me/src\"}");
}

static bool get_stop(const json_t *arguments, enum stop_policy *stop, struct error *error) {
    static const char *const names[] = {"auto", "never", "always", "freeze"};
    for (*stop = STOP_AUTO; *stop < COUNT_OF(names); ++*stop)
        if (strcmp(get_text(arguments, "stop") ?: "auto", names[*stop]) == 0)
            return true;
    return REFUSE("\"stop\" must be auto, never, always or freeze");
}

bool handle_attach(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                   struct error *error) {
    (void)body;
    if (adapter->view.process)
        return REFUSE("this session has a target already");
    adapter_detach(adapter);
    double seconds = json_number_value(json_object_get(arguments, "timeout"));
    struct request *request = &adapter->request;
    *request =
        (struct request){.timeout = seconds > 0 ? (int64_t)MIN(seconds * SECOND, 2.0 * TIMEOUT_MAX)
                                                : DEFAULT_TIMEOUT,
                         .pids = &adapter->pid,
                         .pid_count = 1};
    struct core_paths *paths = &adapter->paths;
    if (!get_path(adapter, either(arguments, "core", "coreFile"), &paths->core, error))
        return false;
    bool has_target =
        paths->core
            ? get_path(adapter, either(arguments, "exe", "program"), &paths->executable, error) &&
                  get_path(adapter, json_object_get(arguments, "sysroot"), &paths->sysroot, error)
            : get_pid(either(arguments, "pid", "processId"), &adapter->pid, error);
    return has_target && get_debug_dirs(adapter, json_object_get(arguments, "debugDirs"), error) &&
           get_path_rules(adapter, json_object_get(arguments, "sourceMap"), error) &&
           get_stop(arguments, &request->stop, error) && take_snapshot(adapter, error);
}

bool handle_launch(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                   struct error *error) {
    return either(arguments, "core", "coreFile")
               ? handle_attach(adapter, arguments, body, error)
               : fail_as(error, ERROR_UNSUPPORTED,
                         "stackpeek starts no programs: attach to a \"pid\" or a \"core\"");
}

bool handle_pause(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                  struct error *error) {
    (void)arguments, (void)body;
    adapter->is_configured = true;
    return adapter->paths.core ? (adapter->owes_stop = true) : take_snapshot(adapter, error);
}

// An editor offers Pause only after this. The target was never held, and is not touched.
bool handle_continue(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                     struct error *error) {
    (void)arguments;
    put_true(body, "allThreadsContinued");
    return !adapter->paths.core || fail_as(error, ERROR_UNSUPPORTED, "a core file cannot continue");
}

static uint64_t focus_of(const struct view *view) {
    vec_each (task, &view->tasks)
        if (task->id == (uint64_t)(view->process->crash.tid ?: view->process->pid))
            return task->id;
    return view->tasks.items->id;
}

void announce_stop(struct adapter *adapter) {
    const struct process *process = adapter->view.process;
    struct buffer body = {0};
    adapter->owes_stop = false;
    vec_each (note, &process->notes) {
        char *line = alloc_format("note: %s\n", *note);
        put_text(&body, "category", "console");
        put_text(&body, "output", line);
        send_event(&adapter->conversation, "output", buffer_bytes(&body));
        body.count = 0;
        free(line);
    }
    char name[SIGNAL_NAME_SIZE];
    put_text(&body, "reason", process->crash.tid ? "exception" : "pause");
    if (process->crash.tid)
        put_text(&body, "text", signal_name(process->crash.signal, name));
    put_text(&body, "description", process->is_core ? "Core file" : "Snapshot");
    put_number(&body, "threadId", focus_of(&adapter->view));
    put_true(&body, "allThreadsStopped");
    send_event(&adapter->conversation, "stopped", buffer_bytes(&body));
    vec_free(&body);
}
