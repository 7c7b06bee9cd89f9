#include "go/object.h"

#include "go/archive.h"
#include "go/callees.h"

// A node of an inline tree, in bytes.
enum { NODE_PARENT = 0, NODE_FILE = 4, NODE_LINE = 8, NODE_CALLEE = 12, NODE_SIZE = 24 };

struct object {
    const char **files;
    size_t file_count;
    struct map callees;
};

struct object_function {
    struct go_function function; // its `unit` indexes the objects
    struct go_function_info info;
};

struct go_objects {
    struct go_code code;
    VEC(struct object) objects;
    VEC(struct object_function) functions;
    struct arena arena;
};

static const struct go_objects *objects_of(const struct go_code *code) {
    return CONTAINER_OF(code, struct go_objects, code);
}

static uint64_t get_entry(const struct go_code *code, size_t index) {
    return objects_of(code)->functions.items[index].function.entry;
}

static bool get_function(const struct go_code *code, size_t index, struct go_function *function) {
    *function = objects_of(code)->functions.items[index].function;
    return true;
}

static bool get_call(const struct go_code *code, const struct go_function *function, uint32_t index,
                     struct go_call *call) {
    struct bytes node = bytes_slice(function->tree, (uint64_t)index * NODE_SIZE, NODE_SIZE);
    const struct object *object = &objects_of(code)->objects.items[function->unit];
    *call = (struct go_call){
        .name =
            map_get_pointer(&object->callees, bytes_number(node, NODE_CALLEE, GO_REFERENCE_SIZE)),
        .parent = (int32_t)bytes_number(node, NODE_PARENT, 4),
        .file = (int32_t)bytes_number(node, NODE_FILE, 4),
        .line = (int32_t)bytes_number(node, NODE_LINE, 4),
    };
    return node.size && call->name;
}

static const char *get_file(const struct go_code *code, const struct go_function *function,
                            uint32_t index) {
    const struct object *object = &objects_of(code)->objects.items[function->unit];
    return index < object->file_count ? object->files[index] : NULL;
}

static struct bytes counted(struct cursor *cursor, size_t item_size) {
    return cursor_bytes(cursor, (uint64_t)cursor_u32(cursor) * item_size);
}

static bool read_info(const struct go_object_layout *layout, struct bytes record,
                      struct object_function *out) {
    struct cursor cursor = cursor_at(record, 0);
    out->function.arguments = (int32_t)cursor_u32(&cursor);
    out->info.locals = cursor_u32(&cursor);
    uint32_t id_and_flags = cursor_u32(&cursor);
    out->function.id = (uint8_t)id_and_flags;
    out->function.flags = layout->has_flags ? (uint8_t)(id_and_flags >> 8) : 0;
    if (layout->has_start_line)
        out->function.start_line = cursor_u32(&cursor);
    if (layout->has_table_lists) {
        cursor_bytes(&cursor, 4 * GO_REFERENCE_SIZE); // repeated among the auxiliary symbols
        counted(&cursor, GO_REFERENCE_SIZE);
        counted(&cursor, 4);
    }
    out->info.files = counted(&cursor, 4);
    out->function.tree = counted(&cursor, NODE_SIZE);
    return !cursor.failed;
}

static const char *keep(struct go_objects *objects, struct bytes text) {
    return arena_copy(&objects->arena, text.data, text.size);
}

static struct object read_files(struct go_objects *objects, const struct go_unit *unit) {
    struct bytes block = unit->blocks[BLOCK_FILES];
    struct object object = {.file_count = block.size / GO_STRING_SIZE};
    object.files = ARENA_NEW(&objects->arena, const char *, object.file_count);
    for (size_t i = 0; i < object.file_count; i++) {
        const char *name = keep(objects, go_unit_string(unit, block, i * GO_STRING_SIZE));
        object.files[i] = name + (starts_with(name, "gofile..") ? strlen("gofile..") : 0);
    }
    return object;
}

static int by_entry(const void *a, const void *b) {
    return COMPARE(((const struct object_function *)a)->function.entry,
                   ((const struct object_function *)b)->function.entry);
}

// Functions are in several lists of symbols, but their FuncInfos are in one.
static int by_compilation(const void *a, const void *b) {
    return COMPARE((uintptr_t)((const struct object_function *)a)->function.tree.data,
                   (uintptr_t)((const struct object_function *)b)->function.tree.data);
}

static bool read_object(struct go_objects *objects, const struct go_member *member,
                        const uint8_t *origin, struct error *error) {
    struct go_unit unit;
    if (!go_unit_read(&unit, member->object, error))
        return false;
    if (!member->quantum)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "the Go object is for none of amd64, 386, arm64 and arm");
    const char *member_name = *member->name ? arena_text(&objects->arena, member->name) : NULL;
    size_t first = objects->functions.count;
    for (size_t symbol = 0; symbol < unit.defined_count; symbol++) {
        struct bytes record = go_unit_auxiliary(&unit, symbol, AUXILIARY_INFO);
        struct bytes code = go_unit_data(&unit, symbol);
        if (!record.size || !code.size)
            continue;
        struct object_function entry = {
            .function = {.name = keep(objects, go_unit_name(&unit, symbol)),
                         .entry = (uint64_t)(code.data - origin),
                         .size = code.size,
                         .quantum = member->quantum,
                         .frame_sizes = go_unit_auxiliary(&unit, symbol, AUXILIARY_FRAME_SIZES),
                         .files = go_unit_auxiliary(&unit, symbol, AUXILIARY_FILES),
                         .lines = go_unit_auxiliary(&unit, symbol, AUXILIARY_LINES),
                         .calls = go_unit_auxiliary(&unit, symbol, AUXILIARY_CALLS),
                         .unit = (uint32_t)objects->objects.count},
            .info = {.member = member_name, .format = unit.layout->magic},
        };
        if (!read_info(unit.layout, record, &entry))
            return fail(error, "the FuncInfo of %s is damaged", entry.function.name);
        vec_push(&objects->functions, entry);
    }

    if (objects->functions.count > first)
        qsort(objects->functions.items + first, objects->functions.count - first,
              sizeof *objects->functions.items, by_compilation);
    VEC(uint64_t) callees = {0};
    for (size_t i = first; i < objects->functions.count; i++) {
        struct bytes tree = objects->functions.items[i].function.tree;
        for (size_t at = 0; at < tree.size; at += NODE_SIZE)
            vec_push(&callees, bytes_number(tree, at + NODE_CALLEE, GO_REFERENCE_SIZE));
    }
    struct object object = read_files(objects, &unit);
    go_name_callees(&unit, callees.items, callees.count, &object.callees, &objects->arena);
    vec_push(&objects->objects, object);
    vec_free(&callees);
    return true;
}

bool go_is_object_file(struct bytes file) {
    struct cursor cursor = cursor_at(file, 0);
    struct go_member member;
    return go_member_next(&cursor, &member);
}

struct go_objects *go_objects_open(struct bytes file, struct error *error) {
    struct go_objects *objects = NEW(struct go_objects);
    struct cursor cursor = cursor_at(file, 0);
    struct go_member member;
    const uint8_t *origin = NULL;
    bool ok = true;
    while (ok && go_member_next(&cursor, &member)) {
        origin = origin ?: member.object.data;
        ok = read_object(objects, &member, origin, error);
    }
    if (!ok || (cursor.failed && !fail(error, "the archive is damaged or cut short"))) {
        go_objects_free(objects);
        return NULL;
    }
    vec_sort(&objects->functions, by_entry);
    objects->code = (struct go_code){
        objects->functions.count, GO_WRAPPERS_BY_ID, get_entry, get_function, get_call, get_file};
    return objects;
}

void go_objects_free(struct go_objects *objects) {
    if (!objects)
        return;
    vec_each (object, &objects->objects)
        map_free(&object->callees);
    vec_free(&objects->objects);
    vec_free(&objects->functions);
    arena_free(&objects->arena);
    free(objects);
}

const struct go_code *go_objects_code(const struct go_objects *objects) {
    return &objects->code;
}

const struct go_function_info *go_objects_info(const struct go_objects *objects, size_t index) {
    return &objects->functions.items[index].info;
}
