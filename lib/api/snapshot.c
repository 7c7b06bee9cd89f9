// Snapshots, taken through a session and laid out for the caller.
#include "api/session.h"
#include "proto/request.h"

struct stackpeek_snapshot {
    struct process *process;
    stackpeek_thread *threads;
    const struct stack **stacks; // by thread
    stackpeek_frame *frames;     // these two by location
    stackpeek_place *places;
    stackpeek_module *modules;
};

static void export_locations(stackpeek_snapshot *snapshot) {
    struct process *process = snapshot->process;
    struct arena *arena = &process->arena;
    snapshot->frames = ARENA_NEW(arena, stackpeek_frame, process->locations.count);
    snapshot->places = ARENA_NEW(arena, stackpeek_place, process->locations.count);
    for (size_t i = 0; i < process->locations.count; i++) {
        const struct location *location = &process->locations.items[i];
        snapshot->frames[i] = (stackpeek_frame){.address = location->address,
                                                .method = frame_method_name(location->method),
                                                .is_return_address = location->is_return_address,
                                                .is_signal = location->is_signal};
        snapshot->places[i] = (stackpeek_place){
            location->module ? process->modules.items[location->module - 1].path : NULL,
            location->offset, export_symbols(arena, location->frames), location->frames.count};
    }
}

static void export_threads(stackpeek_snapshot *snapshot) {
    struct process *process = snapshot->process;
    snapshot->threads = ARENA_NEW(&process->arena, stackpeek_thread, process->threads.count);
    snapshot->stacks = ARENA_NEW(&process->arena, const struct stack *, process->threads.count);
    vec_each (stack, &process->stacks)
        for (size_t i = stack->first_thread; i < stack->first_thread + stack->thread_count; i++) {
            const struct thread *thread = &process->threads.items[i];
            snapshot->stacks[i] = stack;
            snapshot->threads[i] = (stackpeek_thread){.tid = thread->tid,
                                                      .name = thread->name,
                                                      .state = thread_state_name(thread->state),
                                                      .syscall = thread->syscall_name,
                                                      .end = stack_end_name(stack->end),
                                                      .frame_count = stack->depth};
        }
}

// Takes over the process.
static stackpeek_snapshot *export_snapshot(struct process *process) {
    stackpeek_snapshot *snapshot = ARENA_NEW(&process->arena, stackpeek_snapshot, 1);
    snapshot->process = process;
    export_locations(snapshot);
    export_threads(snapshot);
    snapshot->modules = ARENA_NEW(&process->arena, stackpeek_module, process->modules.count);
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct module_info *module = &process->modules.items[i];
        snapshot->modules[i] = (stackpeek_module){module->path, module->build_id, module->start};
    }
    return snapshot;
}

static stackpeek_snapshot *snapshot_process(stackpeek_session *session, pid_t pid,
                                            const stackpeek_options *options, struct error *error) {
    struct arena arena = {0};
    struct request request;
    struct process *process = NULL;
    if (request_of_options(&options, &arena, &request, error)) {
        request.pids = &pid;
        request.pid_count = 1;
        process = link_snapshot(&session->link, &request, error);
    }
    arena_free(&arena);
    return process ? export_snapshot(process) : NULL;
}

stackpeek_snapshot *stackpeek_snapshot_process(stackpeek_session *session, int pid,
                                               const stackpeek_options *options,
                                               stackpeek_error *error) {
    return GUARDED(&session->guard, error, snapshot_process, session, pid, options);
}

void stackpeek_snapshot_free(stackpeek_snapshot *snapshot) {
    if (snapshot)
        process_free(snapshot->process);
}

const stackpeek_thread *stackpeek_thread_at(const stackpeek_snapshot *snapshot, size_t thread) {
    return thread < snapshot->process->threads.count ? &snapshot->threads[thread] : NULL;
}

static const uint32_t *location_at(const stackpeek_snapshot *snapshot, size_t thread,
                                   size_t frame) {
    const stackpeek_thread *found = stackpeek_thread_at(snapshot, thread);
    return found && frame < found->frame_count ? &snapshot->stacks[thread]->locations[frame] : NULL;
}

const stackpeek_frame *stackpeek_frame_at(const stackpeek_snapshot *snapshot, size_t thread,
                                          size_t frame) {
    const uint32_t *location = location_at(snapshot, thread, frame);
    return location ? &snapshot->frames[*location] : NULL;
}

const stackpeek_place *stackpeek_place_at(const stackpeek_snapshot *snapshot, size_t thread,
                                          size_t frame) {
    const uint32_t *location = location_at(snapshot, thread, frame);
    return location ? &snapshot->places[*location] : NULL;
}

const stackpeek_module *stackpeek_module_at(const stackpeek_snapshot *snapshot, size_t module) {
    return module < snapshot->process->modules.count ? &snapshot->modules[module] : NULL;
}
