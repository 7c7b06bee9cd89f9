#include "debugger/worker/retained.h"

#include <inttypes.h>

#include "goroutines/scan.h"
#include "model/redact.h"
#include "proto/response.h"
#include "snapshot/stacks/assemble.h"
#include "snapshot/stacks/capture.h"
#include "snapshot/worker/core_worker.h"

static struct retained *retained_of(struct keeper *keeper) {
    return CONTAINER_OF(keeper, struct retained, keeper);
}

static struct kept_walker *walker_in(struct retained *retained, const struct map *map,
                                     uint64_t key) {
    size_t found = map_get(map, key);
    return found ? &retained->walkers.items[found - 1] : NULL;
}

// An empty one under that key, with these ranges.
static struct kept_walker *renew_walker(struct retained *retained, struct map *map, uint64_t key,
                                        const struct memory_range *ranges, size_t count) {
    struct kept_walker *walker = walker_in(retained, map, key);
    if (!walker) {
        vec_push(&retained->walkers, {0});
        map_put(map, key, retained->walkers.count);
        walker = vec_last(&retained->walkers);
    }
    kept_memory_drop_stacks(&retained->memory, walker->memory);
    walker->memory = (struct stack_span){retained->memory.stacks.count, count};
    walker->states.count = 0;
    for (size_t i = 0; i < count; i++)
        kept_memory_add_stack(&retained->memory, ranges[i]);
    return walker;
}

static bool is_core(const struct retained *retained) {
    return !retained->source;
}

static void keep_thread(struct keeper *keeper, const struct thread_copy *copy) {
    struct retained *retained = retained_of(keeper);
    struct kept_walker *walker =
        renew_walker(retained, &retained->by_tid, (uint64_t)copy->thread.tid, copy->ranges,
                     is_core(retained) ? 0 : copy->range_count);
    vec_reserve(&walker->states, keeper->states.count);
    vec_each (state, &keeper->states)
        vec_push(&walker->states, *state);
}

static void keep_goroutine(struct keeper *keeper, const struct goroutine_copy *copy) {
    struct retained *retained = retained_of(keeper);
    struct kept_walker *walker = renew_walker(retained, &retained->by_goroutine, copy->g.id,
                                              &copy->stack, copy->stack.bytes.size != 0);
    walker->pc = copy->pc;
    walker->crossing = (struct go_crossing){copy->address, copy->g.stack_high};
}

static void read_pages(struct keeper *keeper) {
    struct retained *retained = retained_of(keeper);
    retained->has_pages = true;
    if (!retained->keeps_memory)
        return;
    VEC(uint64_t) roots = {0};
    vec_each (walker, &retained->walkers)
        for (unsigned number = 0; walker->states.count && number < REGISTER_MAX; number++)
            if (registers_has(&walker->states.items->registers, number))
                vec_push(&roots, walker->states.items->registers.values[number]);
    kept_memory_read_pages(&retained->memory, &retained->view.space, roots.items, roots.count);
    vec_free(&roots);
}

static struct retained *retained_new(struct target *target, struct module_cache *modules) {
    struct retained *retained = NEW(struct retained);
    retained->keeper = (struct keeper){
        .keep_thread = keep_thread, .keep_goroutine = keep_goroutine, .while_frozen = read_pages};
    view_init(&retained->view, target, modules, 0);
    retained->view.keeper = &retained->keeper;
    return retained;
}

// An assembled process points into caches that later requests change. Its wire form does not.
static struct retained *finish(struct retained *retained, struct process *process,
                               struct error *error) {
    struct snapshot copy = {0};
    struct response_decoder decoder = {&copy};
    struct buffer wire = {0};
    if (process && process->threads.count)
        response_encode_process(0, process, &wire);
    else if (process)
        error_set(error, ERROR_NO_PROCESS, "its threads exited during the snapshot");
    if (response_decode_all(&decoder, buffer_bytes(&wire)) && copy.processes.count)
        retained->process = copy.processes.items[--copy.processes.count];
    response_decoder_free(&decoder);
    snapshot_free(&copy);
    vec_free(&wire);
    process_free(process);
    vec_free(&retained->keeper.states);
    if (retained->process)
        return retained;
    retained_free(retained);
    return NULL;
}

static void read_kept(struct target *target, struct memory_read *reads, size_t count) {
    struct retained *retained = CONTAINER_OF(target, struct retained, target);
    for (struct memory_read *read = reads; read < reads + count; read++)
        read->size =
            retained_read(retained, (struct stack_span){0}, read->address, read->out, read->size);
}

static int open_no_mapping(struct target *target, const struct mapping *mapping) {
    (void)target, (void)mapping;
    return -1;
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    struct target *source = CONTAINER_OF(target, struct retained, target)->source;
    source->open_path(source, scope, path, files);
}

// The process runs on, so all modules are opened now, and its memory is not read again.
static void detach(struct retained *retained) {
    struct process_view *view = &retained->view;
    process_free(assemble_modules(view));
    retained->target = (struct target){.arch = view->target->arch,
                                       .pid = view->target->pid,
                                       .deadline = NO_DEADLINE,
                                       .read = read_kept,
                                       .open_mapping = open_no_mapping,
                                       .open_path = open_path};
    view->target = view->space.target = &retained->target;
    vec_each (loaded, &view->space.loaded)
        (*loaded)->origin.target = view->target;
}

struct retained *retain_process(struct target *source, struct module_cache *modules,
                                const struct request *request, unsigned rights, int64_t deadline,
                                struct error *error) {
    struct retained *retained = retained_new(source, modules);
    retained->source = source;
    retained->keeps_memory = rights & RIGHT_MEMORY;
    int64_t time = clock_read(CLOCK_REALTIME), pause;
    if (!capture_threads(&retained->view, request, &pause, error))
        return finish(retained, NULL, error);
    if (!retained->has_pages)
        read_pages(&retained->keeper);
    source->deadline = deadline;
    struct process *process = assemble_process(&retained->view, request, deadline);
    process->time = time;
    process->pause = pause;
    process_redact(process, rights);
    if ((retained = finish(retained, process, error)))
        detach(retained);
    return retained;
}

struct retained *retain_core(struct core *core, int fd, struct module_cache *modules,
                             const struct request *request, struct error *error) {
    struct retained *retained = retained_new(&core->target, modules);
    return finish(retained, core_process(core, fd, &retained->view, request, error), error);
}

void retained_free(struct retained *retained) {
    process_free(retained->process);
    view_free(&retained->view);
    kept_memory_free(&retained->memory);
    vec_each (walker, &retained->walkers)
        vec_free(&walker->states);
    vec_free(&retained->walkers);
    map_free(&retained->by_tid);
    map_free(&retained->by_goroutine);
    map_free(&retained->stack_by_tid);
    map_free(&retained->stack_by_goroutine);
    map_free(&retained->tid_by_goroutine);
    free(retained);
}

size_t retained_size(const struct retained *retained) {
    size_t size = retained->memory.stack_storage.total + retained->memory.page_storage.total +
                  retained->process->arena.total + view_size(&retained->view);
    vec_each (walker, &retained->walkers)
        size += sizeof *walker + walker->states.capacity * sizeof *walker->states.items;
    return size;
}

size_t retained_read(struct retained *retained, struct stack_span preferred, uint64_t address,
                     void *out, size_t size) {
    struct memory_read read = {address, out, size};
    if (!is_core(retained))
        return kept_memory_read(&retained->memory, &retained->view.space, preferred, address, out,
                                size);
    retained->view.target->read(retained->view.target, &read, 1);
    return read.size;
}

static bool read_whole(struct memory *memory, uint64_t address, void *out, size_t size) {
    struct retained_memory *kept = CONTAINER_OF(memory, struct retained_memory, memory);
    return retained_read(kept->retained, kept->preferred, address, out, size) == size;
}

struct retained_memory retained_memory_of(struct retained *retained, struct stack_span preferred) {
    return (struct retained_memory){{.read = read_whole}, retained, preferred};
}

static void index_stacks(struct retained *retained) {
    const struct process *process = retained->process;
    vec_each (stack, &process->stacks) {
        for (size_t i = 0; i < stack->thread_count; i++)
            map_put_pointer(&retained->stack_by_tid,
                            (uint64_t)process->threads.items[stack->first_thread + i].tid, stack);
        for (size_t i = 0; i < stack->goroutine_count; i++) {
            const struct goroutine *one = &process->goroutines.items[stack->first_goroutine + i];
            map_put_pointer(&retained->stack_by_goroutine, one->id, stack);
            if (one->tid)
                map_put(&retained->tid_by_goroutine, one->id, (uintptr_t)one->tid);
        }
    }
}

static const struct location *location_in(const struct retained *retained,
                                          const struct stack *stack, size_t index) {
    return &retained->process->locations.items[stack->locations[index]];
}

static void walk_goroutine(struct retained *retained, struct kept_walker *walker,
                           const struct stack *stack) {
    struct process_view *view = &retained->view;
    struct registers registers = {0};
    registers_set(&registers, view->target->arch->pc, walker->pc);
    registers_set(&registers, view->target->arch->sp,
                  retained->memory.stacks.items[walker->memory.first].address);
    struct retained_memory memory = retained_memory_of(retained, walker->memory);
    struct walk walk = {.states = &walker->states,
                        .starts_after_call = location_in(retained, stack, 0)->is_return_address};
    view->unwinder.go.crossing = walker->crossing;
    walk_stack(&view->unwinder, &registers, &memory.memory, &walk);
    view->unwinder.go.crossing = (struct go_crossing){0};
    vec_free(&walk.frames);
}

// A goroutine's frames may be its own or its thread's. States count only as far as they agree.
static void consider(const struct retained *retained, const struct kept_walker *walker,
                     struct retained_stack *found) {
    size_t count = 0, pc = retained->view.target->arch->pc;
    while (walker && count < MIN(walker->states.count, found->stack->depth) &&
           walker->states.items[count].registers.values[pc] ==
               location_in(retained, found->stack, count)->address)
        count++;
    if (count > found->state_count)
        *found = (struct retained_stack){found->stack, walker->states.items, count, walker->memory};
}

bool retained_find(struct retained *retained, pid_t tid, uint64_t goroutine,
                   struct retained_stack *found, struct error *error) {
    if (!retained->stack_by_tid.count)
        index_stacks(retained);
    *found = (struct retained_stack){goroutine
                                         ? map_get_pointer(&retained->stack_by_goroutine, goroutine)
                                         : map_get_pointer(&retained->stack_by_tid, (uint64_t)tid)};
    if (!found->stack)
        return fail_as(error, ERROR_BAD_REQUEST, "the snapshot has no %s %" PRIu64,
                       goroutine ? "goroutine" : "thread", goroutine ?: (uint64_t)tid);
    struct kept_walker *own =
        goroutine ? walker_in(retained, &retained->by_goroutine, goroutine) : NULL;
    if (own && !own->states.count && own->memory.count && found->stack->depth)
        walk_goroutine(retained, own, found->stack);
    uint64_t thread = goroutine ? map_get(&retained->tid_by_goroutine, goroutine) : (uint64_t)tid;
    consider(retained, walker_in(retained, &retained->by_tid, thread), found);
    consider(retained, own, found);
    return true;
}

struct frame_state retained_state(const struct retained *retained,
                                  const struct retained_stack *stack, size_t index) {
    if (index < stack->state_count)
        return stack->states[index];
    struct frame_state state = {0};
    registers_set(&state.registers, retained->view.target->arch->pc,
                  location_in(retained, stack->stack, index)->address);
    return state;
}
