#include "snapshot/stacks/assemble.h"

#include <seccomp.h>

#include "snapshot/stacks/go_assemble.h"
#include "symbolize/symbolize.h"

struct assembly {
    struct process_view *view;
    const struct thread_record *records;
    size_t record_count;
    struct process *process;
    bool with_source, ran_out_of_time, has_read_perf_map;
    int64_t deadline;
    uint32_t *location_of; // by frame id: index + 1
    struct map module_of;  // loaded_module to index + 1
    VEC(struct loaded_module *) modules;
    struct map syscall_names;
};

static uint32_t module_number(struct assembly *assembly, struct loaded_module *loaded) {
    struct process *process = assembly->process;
    size_t number = map_get(&assembly->module_of, (uintptr_t)loaded);
    if (number)
        return (uint32_t)number;
    struct buffer id = {0};
    if (loaded->module) {
        module_refresh(loaded->module, &loaded->origin);
        buffer_hex(&id, loaded->module->image->build_id);
    }
    vec_push(&process->modules,
             {loaded->origin.path,
              id.count ? arena_text(&process->arena, buffer_string(&id)) : NULL, loaded->start});
    vec_free(&id);
    vec_push(&assembly->modules, loaded);
    map_put(&assembly->module_of, (uintptr_t)loaded, process->modules.count);
    return (uint32_t)process->modules.count;
}

static struct source_frames name_generated_code(struct assembly *assembly, uint64_t address) {
    struct process_view *view = assembly->view;
    struct process *process = assembly->process;
    struct error problem;
    if (!assembly->has_read_perf_map && !perf_map_refresh(&view->perf_map, view->target, &problem))
        vec_push(&process->notes, arena_text(&process->arena, problem.message));
    assembly->has_read_perf_map = true;
    struct source_frame frame = {perf_map_name(&view->perf_map, address, &process->arena)};
    return (struct source_frames){arena_copy(&process->arena, &frame, sizeof frame),
                                  frame.function != NULL};
}

static struct location locate(struct assembly *assembly, const struct frame *frame) {
    struct location location = {.address = frame->pc,
                                .method = frame->method,
                                .is_signal = frame->is_signal,
                                .is_return_address = frame->is_return_address};
    struct loaded_module *loaded =
        address_space_module(&assembly->view->space, frame_lookup_pc(frame));
    bool wants_names = assembly->deadline != NO_NAMES;
    if (wants_names && (!loaded || !loaded->module) &&
        address_space_is_code(&assembly->view->space, frame_lookup_pc(frame)))
        location.frames = name_generated_code(assembly, frame_lookup_pc(frame));
    if (!loaded)
        return location;
    location.module = module_number(assembly, loaded);
    location.offset = frame->pc - loaded->bias;
    assembly->ran_out_of_time |= assembly->with_source && clock_now() > assembly->deadline;
    if (wants_names && loaded->module)
        location.frames =
            symbolize(loaded->module, &loaded->origin, frame_lookup_pc(frame) - loaded->bias,
                      assembly->with_source && !assembly->ran_out_of_time);
    return location;
}

static struct stack make_stack(void *context, const struct trace *trace) {
    struct assembly *assembly = context;
    struct process *process = assembly->process;
    uint32_t *locations = ARENA_NEW(&process->arena, uint32_t, trace->frames.count);
    for (size_t i = 0; i < trace->frames.count; i++) {
        uint32_t id = trace->frames.items[i];
        if (!assembly->location_of[id]) {
            vec_push(&process->locations,
                     locate(assembly, &assembly->view->frame_table.frames.items[id]));
            assembly->location_of[id] = (uint32_t)process->locations.count;
        }
        locations[i] = assembly->location_of[id] - 1;
    }
    return (struct stack){locations, trace->frames.count, trace->end};
}

static const char *syscall_name(struct assembly *assembly, int32_t number) {
    if (number == NO_SYSCALL)
        return NULL;
    const char *name = map_get_pointer(&assembly->syscall_names, (uint64_t)number);
    if (!name) {
        char *found =
            seccomp_syscall_resolve_num_arch(arch_audit_id(assembly->view->target->arch), number)
                ?: alloc_format("syscall_%d", number);
        name = arena_text(&assembly->process->arena, found);
        free(found);
        map_put_pointer(&assembly->syscall_names, (uint64_t)number, name);
    }
    return name;
}

// The threads that share a trace, chained through `next_thread`.
struct group {
    uint32_t first, last, count;
    bool is_running, has_crashed;
};

struct grouping {
    VEC(struct group) groups;
    uint32_t *next_thread;
};

static int most_telling_first(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    int order = COMPARE(b->has_crashed, a->has_crashed) ?: COMPARE(b->is_running, a->is_running);
    return order ?: COMPARE(b->count, a->count) ?: COMPARE(a->first, b->first);
}

static void group_threads(const struct assembly *assembly, struct grouping *grouping) {
    const struct thread_record *records = assembly->records;
    struct trace_table traces = {0}; // numbered as the groups are
    grouping->next_thread = NEW_ARRAY(uint32_t, assembly->record_count);
    for (uint32_t i = 0; i < assembly->record_count; i++) {
        if (!records[i].is_present)
            continue;
        uint32_t number = trace_number(&traces, &records[i].trace);
        if (number == grouping->groups.count)
            vec_push(&grouping->groups, {i, i});
        struct group *group = &grouping->groups.items[number];
        group->last = grouping->next_thread[group->last] = i;
        group->count++;
        group->is_running |= records[i].thread.state == STATE_RUNNING;
        group->has_crashed |= records[i].thread.tid == assembly->view->target->crashed_tid;
    }
    trace_table_free(&traces);
    vec_sort(&grouping->groups, most_telling_first);
}

static void add_thread_stacks(struct assembly *assembly) {
    struct process *process = assembly->process;
    const struct thread_record *records = assembly->records;
    struct grouping grouping = {0};
    group_threads(assembly, &grouping);
    vec_each (group, &grouping.groups) {
        struct stack stack = make_stack(assembly, &records[group->first].trace);
        stack.first_thread = process->threads.count;
        for (uint32_t i = group->first; stack.thread_count < group->count;
             i = grouping.next_thread[i]) {
            vec_push(&process->threads, records[i].thread);
            vec_last(&process->threads)->syscall_name =
                syscall_name(assembly, records[i].thread.syscall);
            stack.thread_count++;
        }
        vec_push(&process->stacks, stack);
    }
    vec_free(&grouping.groups);
    free(grouping.next_thread);
}

static void take_inventory(struct assembly *assembly) {
    struct address_space *space = &assembly->view->space;
    vec_each (mapping, &space->mappings.all) {
        struct loaded_module *loaded =
            mapping->inode ? address_space_module(space, mapping->start) : NULL;
        if (loaded)
            module_number(assembly, loaded);
    }
    // A PE file's code is in anonymous memory, so only a frame may have found it.
    for (size_t i = 0; i < assembly->modules.count; i++) {
        struct loaded_module *loaded = assembly->modules.items[i];
        if (loaded->module)
            assembly->process->modules.items[i].contents =
                module_contents(loaded->module, &loaded->origin);
    }
}

static void add_notes(struct assembly *assembly) {
    struct process *process = assembly->process;
    vec_each (loaded, &assembly->modules)
        if ((*loaded)->module && (*loaded)->module->note)
            vec_push(&process->notes,
                     arena_format(&process->arena, "%s: %s", path_base((*loaded)->origin.path),
                                  (*loaded)->module->note));
    if (assembly->deadline == NO_NAMES)
        vec_push(&process->notes,
                 "there are no names: the worker that was reading them crashed or hung");
    else if (assembly->ran_out_of_time)
        vec_push(&process->notes, "the timeout left no time to look up every line");
}

static struct assembly begin(struct process_view *view, const struct request *request,
                             int64_t deadline) {
    struct process *process = NEW(struct process);
    process->pid = view->target->pid;
    process->name = view->name;
    process->arch = view->target->arch->name;
    return (struct assembly){.view = view,
                             .process = process,
                             .with_source = !request->no_source,
                             .deadline = deadline,
                             .location_of = NEW_ARRAY(uint32_t, view->frame_table.frames.count)};
}

static struct process *finish(struct assembly *assembly) {
    free(assembly->location_of);
    map_free(&assembly->module_of);
    vec_free(&assembly->modules);
    map_free(&assembly->syscall_names);
    return assembly->process;
}

struct process *assemble_samples(struct process_view *view, const struct thread_record *records,
                                 size_t count, const struct request *request, int64_t deadline) {
    struct assembly assembly = begin(view, request, deadline);
    assembly.records = records;
    assembly.record_count = count;
    add_thread_stacks(&assembly);
    if (view->census)
        assemble_goroutines(assembly.process, view->census,
                            (struct stack_maker){make_stack, &assembly});
    view_drop_census(view);
    if (request->with_inventory)
        take_inventory(&assembly);
    add_notes(&assembly);
    return finish(&assembly);
}

struct process *assemble_trace(struct process_view *view, const struct trace *trace,
                               const struct request *request, int64_t deadline) {
    struct assembly assembly = begin(view, request, deadline);
    vec_push(&assembly.process->stacks, make_stack(&assembly, trace));
    if (deadline != NO_NAMES)
        add_notes(&assembly);
    return finish(&assembly);
}

struct process *assemble_modules(struct process_view *view) {
    struct assembly assembly = begin(view, &(struct request){0}, NO_NAMES);
    vec_each (mapping, &view->space.mappings.all) {
        struct loaded_module *loaded = address_space_module(&view->space, mapping->start);
        if (loaded)
            module_number(&assembly, loaded);
    }
    return finish(&assembly);
}

static void explain(struct process_view *view, struct process *process) {
    const struct thread_evidence **evidence =
        NEW_ARRAY(const struct thread_evidence *, process->threads.count);
    for (size_t i = 0; i < process->threads.count; i++)
        evidence[i] = &view_thread(view, process->threads.items[i].tid)->evidence;
    explain_process(process, &view->space, evidence);
    free(evidence);
}

// Their stacks may well be complete, so nothing else shows that the stop was refused.
static void note_traced_threads(struct process *process) {
    size_t count = 0;
    pid_t tracer = 0;
    vec_each (thread, &process->threads) {
        count += thread->tracer != 0;
        tracer = tracer ?: thread->tracer;
    }
    if (count)
        vec_push(&process->notes,
                 arena_format(&process->arena,
                              "%zu thread%s could not be stopped: already traced by pid %d", count,
                              count == 1 ? "" : "s", tracer));
}

struct process *assemble_process(struct process_view *view, const struct request *request,
                                 int64_t deadline) {
    struct process *process =
        assemble_samples(view, view->threads.items, view->threads.count, request, deadline);
    if (deadline != NO_NAMES)
        explain(view, process);
    if (request->stop >= STOP_ALWAYS)
        note_traced_threads(process);
    if (request->with_usage)
        explain_usage(process, view->target);
    return process;
}
