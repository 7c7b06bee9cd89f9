#include "report/profile/pprof.h"

#include <libdeflate.h>

#include "base/escape.h"
#include "proto/pprof.pb-c.h"
#include "report/profile/title.h"

enum { LABELS_MAX = 7, GZIP_LEVEL = 4, PAGE_SIZE = 4096 };

struct writer {
    const struct profile *profile;
    struct intern_table strings, function_keys;
    uint32_t *string_of; // by the profile's string: ours + 1
    VEC(Pprof__Mapping *) mappings;
    VEC(Pprof__Location *) locations;
    VEC(Pprof__Function *) functions;
    VEC(Pprof__Sample *) samples;
    uint64_t end_ids[END_COUNT]; // of the locations that stand for early ends
    struct buffer scratch;
    struct arena arena;
};

#define MAKE(writer, Type, TYPE)                                              \
    ({                                                                        \
        Pprof__##Type *made_ = ARENA_NEW(&(writer)->arena, Pprof__##Type, 1); \
        *made_ = (Pprof__##Type)PPROF__##TYPE##__INIT;                        \
        made_;                                                                \
    })

// Readers insist on UTF-8, and print names on terminals as they are.
static int64_t text(struct writer *writer, const char *raw) {
    writer->scratch.count = 0;
    escape_for_terminal(&writer->scratch, raw ?: "");
    return intern(&writer->strings, writer->scratch.items, writer->scratch.count);
}

static int64_t string(struct writer *writer, uint32_t index) {
    if (!writer->string_of[index])
        writer->string_of[index] = 1 + text(writer, profile_string(writer->profile, index));
    return writer->string_of[index] - 1;
}

static Pprof__Line *make_line(struct writer *writer, int64_t name,
                              const struct source_frame *frame) {
    int64_t key[] = {name, text(writer, frame->file), frame->start_line};
    Pprof__Line *line = MAKE(writer, Line, LINE);
    line->function_id = 1 + intern(&writer->function_keys, key, sizeof key);
    line->line = frame->line;
    if (line->function_id > writer->functions.count) {
        // With no system name, pprof leaves the name alone.
        Pprof__Function *function = MAKE(writer, Function, FUNCTION);
        function->id = line->function_id;
        function->name = key[0];
        function->file = key[1];
        function->start_line = key[2];
        vec_push(&writer->functions, function);
    }
    return line;
}

static Pprof__Location *new_location(struct writer *writer, size_t line_count) {
    Pprof__Location *location = MAKE(writer, Location, LOCATION);
    vec_push(&writer->locations, location);
    location->id = writer->locations.count;
    location->lines = ARENA_NEW(&writer->arena, Pprof__Line *, line_count);
    location->n_lines = line_count;
    return location;
}

static void add_location(struct writer *writer, const struct profile_location *named) {
    const struct location *from = &named->location;
    Pprof__Location *location = new_location(writer, named->name_count);
    // An address in the call, so that a reader who looks it up finds the same line.
    location->address = from->address - (from->address && from->is_return_address);
    location->mapping_id = from->module;
    for (size_t i = 0; i < named->name_count; i++)
        location->lines[i] =
            make_line(writer, string(writer, named->names[i]),
                      from->frames.count ? &from->frames.items[i] : &(struct source_frame){0});
    if (!from->module)
        return;
    Pprof__Mapping *mapping = writer->mappings.items[from->module - 1];
    mapping->limit = MAX(mapping->limit, roundup(from->address + 1, PAGE_SIZE));
    if (location->lines[0]->line)
        mapping->has_files = mapping->has_lines = mapping->has_inlines = true;
}

static void add_mapping(struct writer *writer, const struct profile_module *module) {
    Pprof__Mapping *mapping = MAKE(writer, Mapping, MAPPING);
    vec_push(&writer->mappings, mapping);
    mapping->id = writer->mappings.count;
    mapping->start = module->start;
    mapping->path = string(writer, module->path);
    mapping->build_id = string(writer, module->build_id);
    mapping->has_functions = true;
}

// Readers take the first mapping for the program.
static void put_program_first(struct writer *writer) {
    for (size_t i = 0; i < writer->mappings.count; i++) {
        const char *path = profile_string(writer->profile, writer->profile->modules.items[i].path);
        if (*path == '[' || strstr(path_base(path), ".so"))
            continue;
        Pprof__Mapping *program = writer->mappings.items[i];
        writer->mappings.items[i] = writer->mappings.items[0];
        writer->mappings.items[0] = program;
        return;
    }
}

static uint64_t end_location(struct writer *writer, enum stack_end end) {
    if (!writer->end_ids[end]) {
        Pprof__Location *location = new_location(writer, 1);
        location->lines[0] =
            make_line(writer, text(writer, early_end_name(end)), &(struct source_frame){0});
        writer->end_ids[end] = location->id;
    }
    return writer->end_ids[end];
}

// The samples of one stack share this.
struct id_list {
    uint64_t *ids;
    size_t count;
};

static struct id_list ids_of(struct writer *writer, const struct profile_stack *stack) {
    struct id_list list = {ARENA_NEW(&writer->arena, uint64_t, stack->depth + 1)};
    for (; list.count < stack->depth; list.count++)
        list.ids[list.count] = stack->locations[list.count] + 1;
    if (stack->end != END_COMPLETE)
        list.ids[list.count++] = end_location(writer, stack->end);
    return list;
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key, uint32_t value,
                      int64_t number) {
    if (!value && !number)
        return;
    Pprof__Label *label = sample->labels[sample->n_labels++] = MAKE(writer, Label, LABEL);
    label->key = text(writer, key);
    label->text = string(writer, value);
    label->number = number;
}

static void add_sample(struct writer *writer, const struct profile_sample *from,
                       struct id_list stack) {
    const struct profile_labels *labels = &from->labels;
    int64_t period = writer->profile->sampling.period;
    int64_t values[] = {(int64_t)from->count, (int64_t)(from->count * (uint64_t)period)};
    Pprof__Sample *sample = MAKE(writer, Sample, SAMPLE);
    sample->location_ids = stack.ids;
    sample->n_location_ids = stack.count;
    sample->values = arena_copy(&writer->arena, values, sizeof values);
    sample->n_values = period ? 2 : 1;
    struct bytes own =
        labels->own ? writer->profile->own_labels.values.items[labels->own - 1] : (struct bytes){0};
    const uint32_t(*pairs)[2] = (const void *)own.data;
    sample->labels =
        ARENA_NEW(&writer->arena, Pprof__Label *, LABELS_MAX + own.size / sizeof *pairs);
    for (size_t i = 0; i < own.size / sizeof *pairs; i++)
        add_label(writer, sample, profile_string(writer->profile, pairs[i][0]), pairs[i][1], 0);
    add_label(writer, sample, "process", labels->process, 0);
    add_label(writer, sample, "thread", labels->thread, 0);
    add_label(writer, sample, "state", labels->state, 0);
    add_label(writer, sample, "wait", labels->wait, 0);
    add_label(writer, sample, "pid", 0, labels->pid);
    add_label(writer, sample, "tid", 0, labels->tid);
    add_label(writer, sample, "goroutine", 0, (int64_t)labels->goroutine);
    vec_push(&writer->samples, sample);
}

static Pprof__Unit *make_unit(struct writer *writer, const char *type, const char *name) {
    Pprof__Unit *unit = MAKE(writer, Unit, UNIT);
    unit->type = text(writer, type);
    unit->unit = text(writer, name);
    return unit;
}

// Collectors know a profile's kind by these words.
static void add_units(struct writer *writer, Pprof__Profile *message) {
    const struct sampling *sampling = &writer->profile->sampling;
    bool has_goroutines = false;
    vec_each (sample, &writer->profile->samples)
        has_goroutines |= !sample->labels.thread;
    message->period = sampling->period ?: 1;
    message->period_unit =
        sampling->period ? make_unit(writer, sampling->on_cpu ? "cpu" : "wall", "nanoseconds")
                         : make_unit(writer, has_goroutines ? "goroutine" : "threads", "count");
    message->units = ARENA_NEW(&writer->arena, Pprof__Unit *, 2);
    if (sampling->period)
        message->units[message->n_units++] = make_unit(writer, "samples", "count");
    message->units[message->n_units++] = message->period_unit;
}

static void add_comments(struct writer *writer, Pprof__Profile *message) {
    const struct intern_table *notes = &writer->profile->notes;
    struct buffer title = {0};
    describe_profile(writer->profile, &title);
    message->comments = ARENA_NEW(&writer->arena, int64_t, 1 + notes->values.count);
    message->comments[message->n_comments++] = text(writer, buffer_string(&title));
    vec_each (note, &notes->values)
        message->comments[message->n_comments++] = text(writer, (const char *)note->data);
    vec_free(&title);
}

static void add_stacks(struct writer *writer) {
    const struct profile *profile = writer->profile;
    vec_each (module, &profile->modules)
        add_mapping(writer, module);
    vec_each (location, &profile->locations)
        add_location(writer, location);
    put_program_first(writer);
    struct id_list *stacks = ARENA_NEW(&writer->arena, struct id_list, profile->stacks.count);
    for (size_t i = 0; i < profile->stacks.count; i++)
        stacks[i] = ids_of(writer, &profile->stacks.items[i]);
    vec_each (sample, &profile->samples)
        add_sample(writer, sample, stacks[sample->stack]);
}

static void compress(const Pprof__Profile *message, struct buffer *out) {
    size_t size = pprof__profile__get_packed_size(message);
    uint8_t *packed = alloc_resize(NULL, size, 1);
    pprof__profile__pack(message, packed);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        out_of_memory();
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    vec_reserve(out, room);
    out->count += libdeflate_gzip_compress(compressor, packed, size, out->items + out->count, room);
    libdeflate_free_compressor(compressor);
    free(packed);
}

#define LEND(message, writer, list) \
    ((message).list = (writer).list.items, (message).n_##list = (writer).list.count)

void report_pprof(const struct profile *profile, struct output *output) {
    struct writer writer = {profile};
    writer.string_of = ARENA_NEW(&writer.arena, uint32_t, profile->strings.values.count);
    text(&writer, "");
    Pprof__Profile message = PPROF__PROFILE__INIT;
    message.time_ns = profile->start;
    message.duration_ns = profile->sampling.period ? profile->end - profile->start : 0;
    add_units(&writer, &message);
    add_comments(&writer, &message);
    add_stacks(&writer);
    LEND(message, writer, mappings);
    LEND(message, writer, locations);
    LEND(message, writer, functions);
    LEND(message, writer, samples);
    message.strings = ARENA_NEW(&writer.arena, ProtobufCBinaryData, writer.strings.values.count);
    vec_each (value, &writer.strings.values)
        message.strings[message.n_strings++] =
            (ProtobufCBinaryData){value->size, (uint8_t *)value->data};
    compress(&message, &output->text);
    vec_free(&writer.mappings);
    vec_free(&writer.locations);
    vec_free(&writer.functions);
    vec_free(&writer.samples);
    vec_free(&writer.scratch);
    intern_free(&writer.strings);
    intern_free(&writer.function_keys);
    arena_free(&writer.arena);
}
