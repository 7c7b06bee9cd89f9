// Threads, stack traces and modules.
#include <inttypes.h>

#include "client/dap/adapter.h"

// A goroutine's id lies above every thread's, and within the protocol's 31 bits.
enum { GOROUTINE_BASE = 1000000000 };

static int by_id(const void *left, const void *right) {
    return COMPARE(((const struct task *)left)->id, ((const struct task *)right)->id);
}

void list_tasks(struct view *view) {
    const struct process *process = view->process;
    vec_each (stack, &process->stacks) {
        for (size_t i = 0; i < stack->thread_count; i++) {
            const struct thread *thread = &process->threads.items[stack->first_thread + i];
            vec_push(&view->tasks, {(uint64_t)thread->tid, thread, NULL, stack});
        }
        for (size_t i = 0; i < stack->goroutine_count; i++) {
            const struct goroutine *one = &process->goroutines.items[stack->first_goroutine + i];
            vec_push(&view->tasks, {GOROUTINE_BASE + one->id % GOROUTINE_BASE, NULL, one, stack});
        }
    }
    vec_sort(&view->tasks, by_id);
    for (size_t i = 1; i < view->tasks.count; i++)
        view->tasks.items[i].id = MAX(view->tasks.items[i].id, view->tasks.items[i - 1].id + 1);
    view->frame_texts = NEW_ARRAY(struct buffer, process->locations.count);
}

static void name_task(const struct process *process, const struct task *task, struct buffer *name) {
    const struct thread *thread = task->thread;
    if (thread)
        return buffer_format(name, "%s (%d): %s%s%s", thread->name, thread->tid,
                             thread_state_name(thread->state), thread->syscall_name ? " in " : "",
                             thread->syscall_name ?: "");
    const struct goroutine_traits *traits =
        &process->goroutine_traits.items[task->goroutine->traits];
    buffer_format(name, "goroutine %" PRIu64 ": %s%s", task->goroutine->id,
                  traits->wait_reason ?: goroutine_state_name(traits->state),
                  traits->is_system ? " (runtime)" : "");
}

bool handle_threads(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                    struct error *error) {
    (void)arguments, (void)error;
    struct buffer name = {0};
    open_list(body, "threads");
    vec_each (task, &adapter->view.tasks) {
        name.count = 0;
        name_task(adapter->view.process, task, &name);
        open_item(body);
        put_number(body, "id", task->id);
        put_text(body, "name", buffer_string(&name));
        buffer_char(body, '}');
    }
    buffer_char(body, ']');
    vec_free(&name);
    return true;
}

static size_t trimmed_length(const char *directory) {
    size_t length = strlen(directory);
    return length - (length && directory[length - 1] == '/');
}

// By the longest rule that matches whole components.
static char *mapped_path(const struct adapter *adapter, const char *path) {
    const struct path_rule *best = NULL;
    vec_each (rule, &adapter->path_rules) {
        size_t length = trimmed_length(rule->from);
        if (strncmp(path, rule->from, length) == 0 && (path[length] == '/' || !path[length]) &&
            (!best || length > trimmed_length(best->from)))
            best = rule;
    }
    return best ? alloc_format("%.*s%s", (int)trimmed_length(best->to), best->to,
                               path + trimmed_length(best->from))
                : alloc_format("%s", path);
}

static void put_source(const struct adapter *adapter, const char *file, struct buffer *out) {
    char *path = mapped_path(adapter, file);
    put_key(out, "source");
    buffer_char(out, '{');
    put_text(out, "name", path_base(path));
    put_text(out, "path", path);
    if (*path == '.') // as in a distribution's libraries, whose source is seldom at hand
        put_text(out, "presentationHint", "deemphasize");
    buffer_char(out, '}');
    free(path);
}

static size_t frames_in(const struct location *location) {
    return MAX(location->frames.count, 1);
}

// All members but the id, which is the only one that differs between threads.
static void describe_frame(const struct adapter *adapter, const struct location *location,
                           size_t index, struct buffer *out) {
    const struct module_info *module =
        location->module ? &adapter->view.process->modules.items[location->module - 1] : NULL;
    struct source_frame frame =
        location->frames.count ? location->frames.items[index] : (struct source_frame){0};
    char *name = frame.function ? alloc_format("%s%s", frame.function,
                                               index + 1 < frames_in(location) ? " [inlined]" : "")
                 : module ? alloc_format("%s+0x%" PRIx64, path_base(module->path), location->offset)
                          : alloc_format("0x%" PRIx64, location->address);
    put_text(out, "name", name);
    free(name);
    if (frame.file)
        put_source(adapter, frame.file, out);
    bool has_line = frame.file && frame.line;
    put_number(out, "line", has_line ? frame.line - 1 + adapter->first_line : 0);
    put_number(out, "column", has_line ? adapter->first_column : 0);
    put_address(out, "instructionPointerReference", location->address);
    if (module)
        put_address(out, "moduleId", module->start);
    if (!frame.file || frame.kind >= FRAME_GO_RUNTIME)
        put_text(out, "presentationHint", "subtle");
    buffer_char(out, '}');
}

static const char *frame_texts_of(const struct adapter *adapter, uint32_t number) {
    struct buffer *texts = &adapter->view.frame_texts[number];
    const struct location *location = &adapter->view.process->locations.items[number];
    if (texts->count)
        return texts->items;
    for (size_t i = 0; i < frames_in(location); i++) {
        struct buffer one = {0};
        describe_frame(adapter, location, i, &one);
        buffer_add(texts, buffer_string(&one), one.count + 1);
        vec_free(&one);
    }
    return texts->items;
}

// A stack that ends early has one more, which says why.
static void number_frames(struct adapter *adapter, struct task *task) {
    const struct stack *stack = task->stack;
    task->frame_count = stack->end != END_COMPLETE;
    for (size_t i = 0; i < stack->depth; i++)
        task->frame_count +=
            frames_in(&adapter->view.process->locations.items[stack->locations[i]]);
    task->first_frame = adapter->last_frame + 1;
    adapter->last_frame += task->frame_count;
    vec_push(&adapter->view.frame_runs, {task->first_frame, task});
}

static void open_frame(struct buffer *body, uint64_t id) {
    open_item(body);
    put_number(body, "id", id);
    buffer_char(body, ',');
}

static void put_ending(const struct task *task, struct buffer *body) {
    char *name = alloc_format("(the stack ends here: %s)", stack_end_explanation(task->stack->end));
    open_frame(body, task->first_frame + task->frame_count - 1);
    buffer_text(body, "\"line\":0,\"column\":0,\"presentationHint\":\"label\"");
    put_text(body, "name", name);
    buffer_char(body, '}');
    free(name);
}

bool handle_stack_trace(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                        struct error *error) {
    struct view *view = &adapter->view;
    uint64_t id = get_number(arguments, "threadId");
    size_t below = COUNT_UP_TO(view->tasks.items, view->tasks.count, id, id);
    struct task *task = below ? &view->tasks.items[below - 1] : NULL;
    if (!task || task->id != id)
        return fail_as(error, ERROR_BAD_REQUEST, "the snapshot has no thread %" PRIu64, id);
    if (!task->first_frame)
        number_frames(adapter, task);
    uint64_t first = get_number(arguments, "startFrame"), index = 0;
    uint64_t end = first + (get_number(arguments, "levels") ?: task->frame_count);
    open_list(body, "stackFrames");
    for (size_t i = 0; i < task->stack->depth && index < end; i++) {
        uint32_t number = task->stack->locations[i];
        const char *text = frame_texts_of(adapter, number);
        for (size_t left = frames_in(&view->process->locations.items[number]); left--; index++) {
            if (index >= first && index < end) {
                open_frame(body, task->first_frame + index);
                buffer_text(body, text);
            }
            text += left ? strlen(text) + 1 : 0;
        }
    }
    if (task->stack->end != END_COMPLETE && index >= first && index < end)
        put_ending(task, body);
    buffer_char(body, ']');
    put_number(body, "totalFrames", task->frame_count);
    return true;
}

bool find_frame(const struct view *view, uint64_t id, struct frame_name *name,
                struct error *error) {
    size_t below = COUNT_UP_TO(view->frame_runs.items, view->frame_runs.count, first_frame, id);
    const struct task *task = below ? view->frame_runs.items[below - 1].task : NULL;
    uint64_t left = task ? id - task->first_frame : 0;
    for (uint32_t i = 0; task && i < task->stack->depth; i++) {
        size_t count = frames_in(&view->process->locations.items[task->stack->locations[i]]);
        *name = (struct frame_name){task->thread ? task->thread->tid : 0,
                                    task->goroutine ? task->goroutine->id : 0, i, (uint32_t)left};
        if (left < count)
            return true;
        left -= count;
    }
    return fail_as(error, ERROR_BAD_REQUEST, "the current snapshot has no frame %" PRIu64, id);
}

bool handle_modules(struct adapter *adapter, const json_t *arguments, struct buffer *body,
                    struct error *error) {
    struct process *all = held_modules(&adapter->view.held, error);
    if (!all)
        return false;
    uint64_t first = get_number(arguments, "startModule");
    uint64_t end = first + (get_number(arguments, "moduleCount") ?: all->modules.count);
    open_list(body, "modules");
    for (uint64_t i = first; i < MIN(end, all->modules.count); i++) {
        const struct module_info *module = &all->modules.items[i];
        open_item(body);
        put_address(body, "id", module->start);
        put_text(body, "name", path_base(module->path));
        put_text(body, "path", module->path);
        put_address(body, "addressRange", module->start);
        if (module->build_id)
            put_text(body, "version", module->build_id);
        buffer_char(body, '}');
    }
    buffer_char(body, ']');
    put_number(body, "totalModules", all->modules.count);
    process_free(all);
    return true;
}
