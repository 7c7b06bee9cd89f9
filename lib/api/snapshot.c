// Snapshots, taken through a session and laid out for the caller.
#include <inttypes.h>

#include "api/session.h"
#include "debugger/caller/held.h"

struct stackpeek_snapshot {
    stackpeek_session *session;
    struct held held; // its handle is 0 unless it is retained
    struct process *process;
    size_t thread_count;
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
    snapshot->thread_count = process->threads.count + process->goroutines.count;
    snapshot->threads = ARENA_NEW(&process->arena, stackpeek_thread, snapshot->thread_count);
    snapshot->stacks = ARENA_NEW(&process->arena, const struct stack *, snapshot->thread_count);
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

static void export_goroutines(stackpeek_snapshot *snapshot) {
    const struct process *process = snapshot->process;
    vec_each (stack, &process->stacks)
        for (size_t i = 0; i < stack->goroutine_count; i++) {
            const struct goroutine *one = &process->goroutines.items[stack->first_goroutine + i];
            size_t index = process->threads.count + stack->first_goroutine + i;
            snapshot->stacks[index] = stack;
            snapshot->threads[index] = (stackpeek_thread){
                .tid = one->tid,
                .state = goroutine_state_name(process->goroutine_traits.items[one->traits].state),
                .end = stack_end_name(stack->end),
                .frame_count = stack->depth,
                .goroutine = one->id};
        }
}

// Takes over the process.
static stackpeek_snapshot *export_snapshot(stackpeek_session *session, struct held held,
                                           struct process *process) {
    stackpeek_snapshot *snapshot = ARENA_NEW(&process->arena, stackpeek_snapshot, 1);
    *snapshot = (stackpeek_snapshot){session, held, process};
    export_locations(snapshot);
    export_threads(snapshot);
    export_goroutines(snapshot);
    snapshot->modules = ARENA_NEW(&process->arena, stackpeek_module, process->modules.count);
    for (size_t i = 0; i < process->modules.count; i++) {
        const struct module_info *module = &process->modules.items[i];
        snapshot->modules[i] = (stackpeek_module){module->path, module->build_id, module->start};
    }
    return snapshot;
}

// `core` is NULL for a process.
static stackpeek_snapshot *take(stackpeek_session *session, pid_t pid, const char *core,
                                const stackpeek_options *options, struct error *error) {
    struct arena arena = {0};
    struct request request;
    struct held held = {&session->link};
    struct process *process = NULL;
    if (request_of_options(&options, &arena, &request, error)) {
        request.pids = &pid;
        request.pid_count = 1;
        struct core_paths paths = {absolute_path(&arena, core),
                                   absolute_path(&arena, options->executable),
                                   absolute_path(&arena, options->sysroot)};
        process = core || options->flags & STACKPEEK_RETAIN
                      ? held_take(&held, &request, &paths, error)
                      : link_snapshot(&session->link, &request, error);
    }
    arena_free(&arena);
    return process ? export_snapshot(session, held, process) : NULL;
}

stackpeek_snapshot *stackpeek_snapshot_process(stackpeek_session *session, int pid,
                                               const stackpeek_options *options,
                                               stackpeek_error *error) {
    return GUARDED(&session->guard, error, take, session, pid, NULL, options);
}

stackpeek_snapshot *stackpeek_snapshot_core(stackpeek_session *session, const char *path,
                                            const stackpeek_options *options,
                                            stackpeek_error *error) {
    return GUARDED(&session->guard, error, take, session, 0, path ?: "", options);
}

void stackpeek_snapshot_free(stackpeek_snapshot *snapshot) {
    if (!snapshot)
        return;
    if (snapshot->held.handle)
        GUARDED(&snapshot->session->guard, NULL, held_release, &snapshot->held);
    process_free(snapshot->process);
}

const stackpeek_thread *stackpeek_thread_at(const stackpeek_snapshot *snapshot, size_t thread) {
    return thread < snapshot->thread_count ? &snapshot->threads[thread] : NULL;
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

static bool check_retained(const stackpeek_snapshot *snapshot, struct error *error) {
    return snapshot->held.handle ||
           fail_as(error, ERROR_BAD_REQUEST, "the snapshot was taken without STACKPEEK_RETAIN");
}

static bool frame_registers(stackpeek_snapshot *snapshot, size_t thread, size_t frame,
                            stackpeek_registers *registers, uint64_t *cfa, struct error *error) {
    if (!location_at(snapshot, thread, frame))
        return fail_as(error, ERROR_BAD_REQUEST, "the snapshot has no such thread or frame");
    struct frame_name name = {snapshot->threads[thread].tid, snapshot->threads[thread].goroutine,
                              (uint32_t)frame};
    struct frame_state state;
    if (!check_retained(snapshot, error) || !held_state(&snapshot->held, name, &state, error))
        return false;
    export_registers(&state.registers, registers);
    if (cfa)
        *cfa = state.cfa;
    return true;
}

bool stackpeek_frame_registers(stackpeek_snapshot *snapshot, size_t thread, size_t frame,
                               stackpeek_registers *registers, uint64_t *cfa,
                               stackpeek_error *error) {
    return GUARDED(&snapshot->session->guard, error, frame_registers, snapshot, thread, frame,
                   registers, cfa);
}

static size_t read_captured(stackpeek_snapshot *snapshot, struct memory_read read,
                            struct error *error) {
    if (!check_retained(snapshot, error) || !held_read(&snapshot->held, &read, error))
        return 0;
    return read.size ?: fail(error, "the memory at %#" PRIx64 " was not captured", read.address);
}

size_t stackpeek_snapshot_read(stackpeek_snapshot *snapshot, uint64_t address, void *out,
                               size_t size, stackpeek_error *error) {
    struct memory_read read = {address, out, size};
    return GUARDED(&snapshot->session->guard, error, read_captured, snapshot, read);
}
