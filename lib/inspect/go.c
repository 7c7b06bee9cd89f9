#include "inspect/go.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/map.h"
#include "go/data.h"
#include "go/pcvalue.h"

enum { INDENT_MAX = 32 };

struct listing {
    struct inspection *inspection;
    struct buffer *out;
    const struct go_code *code;
    struct go_function function;
};

static void write_record(const struct listing *listing, const struct go_function_info *info) {
    static const char *const flag_names[] = {"top-frame", "writes-sp", "assembly"};
    const struct go_function *function = &listing->function;
    buffer_format(listing->out, "  id %u", function->id);
    if (function->arguments >= 0)
        buffer_format(listing->out, ", arguments %d", function->arguments);
    if (info)
        buffer_format(listing->out, ", locals %u", info->locals);
    if (function->start_line)
        buffer_format(listing->out, ", start line %u", function->start_line);
    for (size_t i = 0; i < COUNT_OF(flag_names); i++)
        if (function->flags >> i & 1)
            buffer_format(listing->out, ", %s", flag_names[i]);
    buffer_char(listing->out, '\n');
    if (!info)
        return;
    buffer_format(listing->out, "  object %s ", info->format);
    escape_for_terminal(listing->out, info->member ?: "-");
    buffer_char(listing->out, '\n');
}

static void write_file(const struct listing *listing, uint32_t index, struct map *seen) {
    if (map_get(seen, index))
        return;
    map_put(seen, index, true);
    buffer_text(listing->out, "  file ");
    escape_for_terminal(listing->out,
                        listing->code->file(listing->code, &listing->function, index) ?: "??");
    buffer_char(listing->out, '\n');
}

static void write_files(const struct listing *listing, const struct go_function_info *info) {
    struct map seen = {0};
    struct go_run run = go_runs(listing->function.files, listing->function.quantum);
    while (run.end < listing->function.size && go_run_next(&run))
        write_file(listing, (uint32_t)run.value, &seen);
    for (size_t at = 0; info && at < info->files.size; at += 4)
        write_file(listing, (uint32_t)bytes_number(info->files, at, 4), &seen);
    map_free(&seen);
}

static void write_call(const struct listing *listing, size_t index, size_t depth,
                       const struct go_call *call, struct go_place place) {
    buffer_format(listing->out, "  inline %*s#%zu ", 2 * (int)MIN(depth, INDENT_MAX), "", index);
    escape_for_terminal(listing->out, call->name);
    buffer_text(listing->out, " called at ");
    escape_for_terminal(listing->out, place.file ?: "??");
    buffer_format(listing->out, ":%u", place.line);
    if (place.call >= 0)
        buffer_format(listing->out, " in #%d", place.call);
    if (call->start_line)
        buffer_format(listing->out, ", start line %u", call->start_line);
    buffer_char(listing->out, '\n');
}

// A linked tree does not say how long it is, but each of its leaves has code.
static size_t call_count(const struct go_function *function) {
    size_t count = 0;
    struct go_run run = go_runs(function->calls, function->quantum);
    while (run.end < function->size && go_run_next(&run))
        count = MAX(count, (size_t)(MAX(run.value, -1) + INT64_C(1)));
    return count;
}

// A call comes after the one that it was inlined into.
static void write_tree(const struct listing *listing) {
    VEC(size_t) depths = {0};
    for (size_t i = 0, count = call_count(&listing->function); i < count; i++) {
        struct go_call call;
        struct go_place place = {.call = INT32_MAX};
        if (listing->code->call(listing->code, &listing->function, (uint32_t)i, &call))
            place = go_place_of_call(listing->code, &listing->function, &call);
        if (place.call >= (int64_t)i) {
            inspect_damage(listing->inspection, "inline tree");
            break;
        }
        vec_push(&depths, place.call >= 0 && depths.items ? depths.items[place.call] + 1 : 0);
        write_call(listing, i, depths.items[i], &call, place);
    }
    vec_free(&depths);
}

// Runs with a value below `least` are left out.
static void write_runs(const struct listing *listing, struct bytes table, const char *label,
                       int32_t least) {
    const struct go_function *function = &listing->function;
    struct go_run run = go_runs(table, function->quantum);
    while (table.size && run.end <= function->size && go_run_next(&run))
        if (run.value >= least)
            buffer_format(listing->out, "  0x%" PRIx64 "-0x%" PRIx64 " %s%d\n",
                          function->entry + run.start, function->entry + run.end, label, run.value);
    if (run.cursor.failed || run.end > function->size)
        inspect_damage(listing->inspection, "pc-value table");
}

static void write_functions(const struct go_code *code, const struct go_objects *objects,
                            struct inspection *inspection) {
    struct listing listing = {inspection, &inspection->output->text, code};
    const struct go_function *function = &listing.function;
    for (size_t i = 0; i < code->count; i++) {
        if (!code->function(code, i, &listing.function)) {
            if (inspect_begin_function(inspection, NULL, code->entry(code, i),
                                       code->entry(code, i)))
                inspect_damage(inspection, "record");
        } else if (inspect_begin_function(inspection, function->name, function->entry,
                                          function->entry + function->size)) {
            const struct go_function_info *info = objects ? go_objects_info(objects, i) : NULL;
            write_record(&listing, info);
            write_files(&listing, info);
            write_tree(&listing);
            write_runs(&listing, function->calls, "in #", 0);
            write_runs(&listing, function->frame_sizes, "frame ", INT32_MIN);
        }
    }
}

void inspect_go_binary(const struct go_binary *binary, struct inspection *inspection) {
    buffer_format(&inspection->output->text, "Go function table (%s), %zu functions\n",
                  *binary->version ? binary->version : "before go1.13", binary->table.code.count);
    write_functions(&binary->table.code, NULL, inspection);
}

void inspect_go_objects(const struct go_objects *objects, struct inspection *inspection) {
    const struct go_code *code = go_objects_code(objects);
    buffer_format(&inspection->output->text, "Go object code, %zu functions\n", code->count);
    write_functions(code, objects, inspection);
}
