// Unwinding and naming in the calling process.
#include "api/common.h"
#include "debugger/space/described.h"
#include "debugger/space/given_stack.h"
#include "symbolize/symbolize.h"
#include "target/live/direct.h"
#include "target/local_files.h"

struct stackpeek_space {
    struct guard guard;
    struct request request;
    struct direct *direct; // for a process; or else the next two
    struct described described;
    struct local_files files;
    struct module_cache modules;
    struct process_view view;
    struct walk walk;
    struct frame_states states;
    struct map places; // by address
    struct intern_table texts;
    struct arena arena;
};

void stackpeek_space_free(stackpeek_space *space) {
    if (!space || space->guard.is_broken) // half-made tables cannot be taken apart safely
        return;
    view_free(&space->view);
    module_cache_free(&space->modules);
    direct_close(space->direct);
    described_free(&space->described);
    vec_free(&space->walk.frames);
    vec_free(&space->states);
    map_free(&space->places);
    intern_free(&space->texts);
    arena_free(&space->arena);
    free(space);
}

// `target` is NULL if it could not be made.
static stackpeek_space *finish_space(stackpeek_space *space, struct target *target,
                                     struct error *error) {
    view_init(&space->view, target, &space->modules, 0);
    if (target && view_survey(&space->view, error))
        return space;
    stackpeek_space_free(space);
    return NULL;
}

static stackpeek_space *space_of_process(pid_t pid, const stackpeek_options *options,
                                         struct error *error) {
    stackpeek_space *space = NEW(stackpeek_space);
    if (request_of_options(&options, &space->arena, &space->request, error))
        space->direct = direct_open(pid, space->request.debug_dirs, error);
    return finish_space(space, space->direct ? &space->direct->target : NULL, error);
}

stackpeek_space *stackpeek_space_of_process(int pid, const stackpeek_options *options,
                                            stackpeek_error *error) {
    return GUARDED(NO_GUARD, error, space_of_process, pid, options);
}

static stackpeek_space *space_of_modules(const char *arch, const stackpeek_module *modules,
                                         size_t count, const stackpeek_options *options,
                                         struct error *error) {
    stackpeek_space *space = NEW(stackpeek_space);
    if (!request_of_options(&options, &space->arena, &space->request, error))
        return finish_space(space, NULL, error);
    local_files_init(&space->files, space->request.debug_dirs);
    struct listed_module *listed = ARENA_NEW(&space->arena, struct listed_module, count);
    for (size_t i = 0; i < count; i++)
        listed[i] = (struct listed_module){modules[i].path, modules[i].build_id, modules[i].start};
    struct description description = {arch, absolute_path(&space->arena, options->sysroot), listed,
                                      count};
    bool ok = described_init(&space->described, &description, &space->files.target, error);
    return finish_space(space, ok ? &space->described.target : NULL, error);
}

stackpeek_space *stackpeek_space_of_modules(const char *arch, const stackpeek_module *modules,
                                            size_t count, const stackpeek_options *options,
                                            stackpeek_error *error) {
    return GUARDED(NO_GUARD, error, space_of_modules, arch, modules, count, options);
}

static bool refresh(stackpeek_space *space, struct error *error) {
    map_free(&space->places);
    return survey_anew(&space->view, error);
}

bool stackpeek_space_refresh(stackpeek_space *space, stackpeek_error *error) {
    return GUARDED(&space->guard, error, refresh, space);
}

struct source_memory {
    struct memory memory;
    const stackpeek_source *source;
};

static bool read_source(struct memory *memory, uint64_t address, void *out, size_t size) {
    const stackpeek_source *source = CONTAINER_OF(memory, struct source_memory, memory)->source;
    return source->read_memory(source->context, address, out, size);
}

static void import_registers(const stackpeek_source *source, const struct arch *arch,
                             struct registers *registers) {
    registers->known = 0;
    for (unsigned number = 0; number < arch->register_count; number++) {
        uint64_t value = source->registers ? source->registers->values[number] : 0;
        if (source->registers
                ? source->registers->known >> number & 1
                : source->read_register && source->read_register(source->context, number, &value))
            registers_set(registers, number, value);
    }
}

// What the caller wants filled.
struct unwinding {
    stackpeek_frame *frames;
    stackpeek_registers *registers;
    size_t capacity;
    const char **end;
};

static size_t unwind(stackpeek_space *space, const stackpeek_source *source,
                     const struct unwinding *out, struct error *error) {
    if (!out->capacity)
        return fail_as(error, ERROR_BAD_REQUEST, "there is no room for a frame");
    struct source_memory memory = {
        {{source->stack_address, {source->stack, source->stack ? source->stack_size : 0}},
         source->read_memory ? read_source : NULL},
        source};
    struct registers registers;
    import_registers(source, space->view.target->arch, &registers);
    struct walk *walk = &space->walk;
    walk->frame_limit = out->capacity;
    walk->states = &space->states;
    space->states.needs_only_cfas = !out->registers;
    space->described.memory = &memory.memory;
    bool ok =
        walk_given_stack(&space->view, &registers,
                         source->stack || source->read_memory ? &memory.memory : NULL, walk, error);
    space->described.memory = NULL;
    if (!ok)
        return 0;
    for (size_t i = 0; i < walk->frames.count; i++) {
        const struct frame *frame = &walk->frames.items[i];
        out->frames[i] = (stackpeek_frame){frame->pc, space->states.items[i].cfa,
                                           frame_method_name(frame->method),
                                           frame->is_return_address, frame->is_signal};
        if (out->registers)
            export_registers(&space->states.items[i].registers, &out->registers[i]);
    }
    if (out->end)
        *out->end = stack_end_name(walk->end);
    return walk->frames.count;
}

size_t stackpeek_unwind(stackpeek_space *space, const stackpeek_source *source,
                        stackpeek_frame *frames, stackpeek_registers *registers, size_t capacity,
                        const char **end, stackpeek_error *error) {
    struct unwinding out = {frames, registers, capacity, end};
    return GUARDED(&space->guard, error, unwind, space, source, &out);
}

// A module's own strings go when it is unloaded.
static const char *keep_text(stackpeek_space *space, const char *text) {
    if (!text)
        return NULL;
    uint32_t index = intern(&space->texts, text, strlen(text));
    return (const char *)space->texts.values.items[index].data;
}

static const stackpeek_place *place_of(stackpeek_space *space, uint64_t address,
                                       struct error *error) {
    static const stackpeek_place nowhere;
    (void)error;
    stackpeek_place *place = map_get_pointer(&space->places, address);
    if (place)
        return place;
    struct loaded_module *loaded = address_space_module(&space->view.space, address);
    if (!loaded)
        return &nowhere;
    struct source_frames frames = {0};
    if (loaded->module)
        frames = symbolize(loaded->module, &loaded->origin, address - loaded->bias,
                           !space->request.no_source);
    stackpeek_symbol *symbols = export_symbols(&space->arena, frames);
    for (size_t i = 0; i < frames.count; i++) {
        symbols[i].function = keep_text(space, symbols[i].function);
        symbols[i].file = keep_text(space, symbols[i].file);
    }
    place = ARENA_NEW(&space->arena, stackpeek_place, 1);
    *place = (stackpeek_place){keep_text(space, loaded->origin.path), address - loaded->bias,
                               symbols, frames.count};
    map_put_pointer(&space->places, address, place);
    return place;
}

const stackpeek_place *stackpeek_symbolize(stackpeek_space *space, uint64_t address,
                                           stackpeek_error *error) {
    return GUARDED(&space->guard, error, place_of, space, address);
}
