#include "target/core/core.h"

#include <inttypes.h>
#include <unistd.h>

#include "target/core/modules.h"

// How much of each stack, and of each file's variables, the first pass over a compressed core
// keeps.
#define LIKELY_SIZE (64 * KIB)

static struct core *core_of(struct target *target) {
    return CONTAINER_OF(target, struct core, target);
}

static void want(const struct core *core, uint64_t address, uint64_t size,
                 struct span_list *spans) {
    for (struct file_span span; size && (span = core_layout_locate(&core->layout, address)).size;) {
        span.size = MIN(span.size, size);
        vec_push(spans, span);
        address += span.size;
        size -= span.size;
    }
}

// What was not dumped because it is still as its file has it.
static size_t read_mapped_file(struct core *core, uint64_t address, void *out, size_t size) {
    const struct mapping *mapping = mappings_find(&core->layout.files, address);
    int fd = mapping ? core_module_fd(core, mapping) : -1;
    ssize_t result = fd < 0 ? 0
                            : pread(fd, out, MIN(size, mapping->end - address),
                                    (off_t)(mapping->offset + (address - mapping->start)));
    return (size_t)MAX(result, 0);
}

static size_t read_range(struct core *core, uint64_t address, uint8_t *out, size_t size) {
    size_t done = 0;
    for (size_t part = 1; part && done < size; done += part) {
        struct file_span span = core_layout_locate(&core->layout, address + done);
        part = span.size ? core_file_read(core->file, span.offset, out + done,
                                          MIN(span.size, size - done))
                         : read_mapped_file(core, address + done, out + done, size - done);
    }
    return done;
}

static void read_memory(struct target *target, struct memory_read *reads, size_t count) {
    struct core *core = core_of(target);
    struct span_list spans = {0};
    for (size_t i = 0; i < count && core_file_is_compressed(core->file); i++)
        want(core, reads[i].address, reads[i].size, &spans);
    core_file_fetch(core->file, &spans);
    for (size_t i = 0; i < count; i++)
        reads[i].size = read_range(core, reads[i].address, reads[i].out, reads[i].size);
}

// A stack from `address` up. It ends with its segment, which starts no lower than the red zone.
static struct memory_read stack_from(const struct core *core, uint64_t address, size_t size_max) {
    struct file_span span = core_layout_locate(&core->layout, address);
    uint64_t below = core->layout.arch->red_zone;
    // After an overflow, sp is in the guard page just under the stack.
    for (size_t i = 0; !span.size && i < LIKELY_SIZE / MODULE_HEADER_SIZE; i++)
        span =
            core_layout_locate(&core->layout, address = roundup(address + 1, MODULE_HEADER_SIZE));
    if (core_layout_locate(&core->layout, address - below).size != span.size + below)
        below = 0;
    return (struct memory_read){address - below, NULL, MIN(span.size + below, size_max)};
}

// Nearly all that a snapshot will read, so that it costs one pass.
static void fetch_the_likely(struct core *core, const struct mappings *mappings) {
    const struct core_layout *layout = &core->layout;
    struct span_list spans = {0};
    want(core, layout->vdso, LIKELY_SIZE, &spans);
    vec_each (mapping, &mappings->all) {
        if (mapping->inode && mapping->access & MAPPING_WRITE)
            want(core, mapping->start, MIN(mapping->end - mapping->start, LIKELY_SIZE), &spans);
        else if (mapping->inode && !mapping->offset)
            want(core, mapping->start, MODULE_HEADER_SIZE, &spans);
    }
    vec_each (thread, &layout->threads) {
        const uint64_t *values = thread->registers.values;
        struct memory_read stack = stack_from(core, values[layout->arch->sp], LIKELY_SIZE);
        want(core, stack.address, stack.size, &spans);
        want(core, values[layout->arch->syscall_arguments[0]] - 64, 128, &spans); // maybe a lock
    }
    core_file_fetch(core->file, &spans);
}

static bool survey(struct target *target, struct survey *survey, struct error *error) {
    (void)error;
    struct core *core = core_of(target);
    memcpy(survey->name, core->layout.name, sizeof survey->name);
    vec_each (thread, &core->layout.threads)
        if (map_get(&core->thread_index, (uint64_t)thread->tid) ==
            (size_t)(thread - core->layout.threads.items) + 1)
            vec_push(&survey->tids, thread->tid);
    core_layout_mappings(&core->layout, &survey->mappings);
    survey->has_mappings = true;
    if (core_file_is_compressed(core->file))
        fetch_the_likely(core, &survey->mappings);
    return true;
}

static bool restamp(struct target *target, struct thread_stamp *stamps, size_t count) {
    bool any_unread = false;
    for (size_t i = 0; i < count; i++) {
        memcpy(stamps[i].name, core_of(target)->layout.name, sizeof stamps[i].name);
        any_unread |= !stamps[i].stamp;
    }
    return any_unread;
}

static const struct core_thread *thread_of(const struct core *core, pid_t tid) {
    size_t found = map_get(&core->thread_index, (uint64_t)tid);
    return found ? &core->layout.threads.items[found - 1] : NULL;
}

static size_t plan_reads(const struct core *core, const struct look *look,
                         struct memory_read reads[COPY_RANGES_MAX]) {
    const struct core_thread *thread = thread_of(core, look->tid);
    size_t count = 0;
    if (thread)
        reads[count++] =
            stack_from(core, thread->registers.values[core->layout.arch->sp], look->stack_size);
    for (size_t i = 0; thread && i < COUNT_OF(look->other_stacks); i++)
        if (look->other_stacks[i])
            reads[count++] = stack_from(core, look->other_stacks[i], look->stack_size);
    return count;
}

static void copy_thread(struct core *core, const struct look *look, struct buffer *store,
                        const struct look_plan *plan) {
    const struct core_thread *thread = thread_of(core, look->tid);
    if (!thread)
        return;
    bool is_waiting = thread->syscall != NO_SYSCALL;
    struct thread_copy copy = {.thread = {.tid = thread->tid,
                                          .syscall = thread->syscall,
                                          .state = is_waiting ? STATE_SLEEPING : STATE_RUNNING,
                                          .read_by = READ_BY_CORE},
                               .stamp = 1,
                               .registers = thread->registers};
    memcpy(copy.thread.name, core->layout.name, sizeof copy.thread.name);
    struct memory_read reads[COPY_RANGES_MAX];
    size_t count = plan_reads(core, look, reads), size = 0;
    if (clock_now() > core->target.deadline) {
        count = 0;
        copy.failure = END_TIMEOUT;
    }
    for (size_t i = 0; i < count; i++)
        size += reads[i].size;
    vec_reserve(store, size);
    uint8_t *out = (uint8_t *)store->items;
    for (size_t i = 0; i < count; out += reads[i++].size)
        copy.ranges[copy.range_count++] = (struct memory_range){
            reads[i].address, {out, read_range(core, reads[i].address, out, reads[i].size)}};
    plan->handle(plan->context, &copy);
}

static int64_t look(struct target *target, const struct look *looks, size_t count,
                    const struct look_plan *plan) {
    struct core *core = core_of(target);
    struct span_list spans = {0};
    for (size_t i = 0; i < count && core_file_is_compressed(core->file); i++) {
        struct memory_read reads[COPY_RANGES_MAX];
        for (size_t left = plan_reads(core, &looks[i], reads); left--;)
            want(core, reads[left].address, reads[left].size, &spans);
    }
    core_file_fetch(core->file, &spans);
    struct buffer store = {0};
    for (size_t i = 0; i < count; i++)
        copy_thread(core, &looks[i], &store, plan);
    vec_free(&store);
    if (plan->while_frozen)
        plan->while_frozen(plan->context);
    return 0;
}

static bool is_same_program(struct target *target) {
    (void)target;
    return true;
}

static int open_mapping(struct target *target, const struct mapping *mapping) {
    return mapping->inode ? core_module_take_fd(core_of(target), mapping) : -1;
}

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    core_of(target)->opener->open_path(core_of(target)->opener, scope, path, files);
}

bool core_open(struct core *core, int fd, struct core_opener *opener, int64_t deadline,
               struct error *error) {
    core->opener = opener;
    core->target = (struct target){.deadline = deadline,
                                   .survey = survey,
                                   .restamp = restamp,
                                   .look = look,
                                   .is_same_program = is_same_program,
                                   .read = read_memory,
                                   .open_mapping = open_mapping,
                                   .open_path = open_path};
    if (!(core->file = core_file_open(fd, &core->target.deadline, error)))
        return false;
    if (!core_layout_read(core->file, &core->layout, error))
        return core_file_problem(core->file) &&
               fail(error, "cannot inflate it: %s", core_file_problem(core->file));
    core->target.arch = core->layout.arch;
    core->target.pid = core->layout.pid;
    core->target.crashed_tid = core->layout.crash.tid;
    for (size_t i = core->layout.threads.count; i--;)
        map_put(&core->thread_index, (uint64_t)core->layout.threads.items[i].tid, i + 1);
    core_modules_init(core);
    return true;
}

void core_close(struct core *core) {
    core_modules_free(core);
    core_layout_free(&core->layout);
    core_file_free(core->file);
    map_free(&core->thread_index);
    vec_free(&core->notes);
    arena_free(&core->arena);
}

void core_note_damage(struct core *core) {
    const char *problem = core_file_problem(core->file);
    uint64_t size = core_file_size(core->file);
    if (problem)
        vec_push(&core->notes,
                 arena_format(&core->arena, "cannot inflate all of the core: %s", problem));
    else if (size < core->layout.full_size)
        vec_push(&core->notes,
                 arena_format(&core->arena,
                              "the core is truncated: it has %" PRIu64 " of its %" PRIu64 " bytes",
                              size, core->layout.full_size));
    if (!core->layout.file_count)
        vec_push(&core->notes, "the core does not list the files that were mapped");
}
