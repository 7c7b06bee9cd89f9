// A function of another package is referred to by number, and if it was only ever inlined no
// record names it. The compiler does put its name in the pool of strings, though, in order of first
// use. So the parts of the pool that nothing points to are these names, end to end, with
// here and there the name of a type that the DWARF uses.
#include "go/callees.h"

#include <inttypes.h>

#include "base/intern.h"

enum { IMPORT_SIZE = 16, NAME_SIZE_MAX = 4096 };

struct recovery {
    const struct go_unit *unit;
    VEC(uint64_t) unnamed;
    VEC(struct bytes) found;       // the names of the first of those
    uint8_t *is_claimed;           // for each byte of the pool
    struct intern_table described; // the functions that have a DWARF description for inlining
};

static void claim(struct recovery *recovery, struct bytes block, size_t first, size_t stride) {
    struct bytes pool = recovery->unit->strings;
    for (size_t at = first; at < block.size; at += stride) {
        struct bytes text = go_unit_string(recovery->unit, block, at);
        size_t start = (uintptr_t)text.data - (uintptr_t)pool.data;
        if (text.size && start < pool.size && !recovery->is_claimed[start])
            memset(recovery->is_claimed + start, 1, MIN(text.size, pool.size - start));
    }
}

static void find_described(struct recovery *recovery) {
    static const char suffix[] = "$abstract";
    size_t prefix_size = strlen("go:info."), extra = prefix_size + strlen(suffix);
    for (size_t i = 0; i < recovery->unit->symbols.size / GO_SYMBOL_SIZE; i++) {
        struct bytes name = go_unit_name(recovery->unit, i);
        if (name.size > extra && bytes_are(bytes_from(name, name.size - strlen(suffix)), suffix))
            intern(&recovery->described, name.data + prefix_size, name.size - extra);
    }
}

static struct bytes package_of(const struct go_unit *unit, uint64_t reference) {
    return go_unit_string(unit, unit->blocks[BLOCK_PACKAGES],
                          (reference & UINT32_MAX) * GO_STRING_SIZE);
}

// Whether the name of unnamed function `index` could start `text`.
static bool could_start(const struct recovery *recovery, size_t index, struct bytes text) {
    if (index >= recovery->unnamed.count)
        return false;
    struct bytes package = package_of(recovery->unit, recovery->unnamed.items[index]);
    return package.size && bytes_equal(bytes_slice(text, 0, package.size), package) &&
           bytes_number(text, package.size, 1) == '.';
}

static bool is_type(struct bytes text) {
    return bytes_start_with(text, "type:") || bytes_start_with(text, "type.");
}

// The size of the next name, if it starts `text`. It ends where something else could start. Of
// several such places the DWARF picks one. If it has none, the first will do for text that
// `must_be_name`.
static size_t name_size(const struct recovery *recovery, struct bytes text, bool must_be_name) {
    size_t index = recovery->found.count, first = 0;
    if (!could_start(recovery, index, text))
        return 0;
    size_t least = package_of(recovery->unit, recovery->unnamed.items[index]).size + 2;
    for (size_t size = least; size <= MIN(text.size, NAME_SIZE_MAX); size++) {
        struct bytes rest = bytes_from(text, size);
        if (rest.size && !is_type(rest) && !could_start(recovery, index + 1, rest))
            continue;
        if (intern_has(&recovery->described, text.data, size))
            return size;
        first = first ?: size;
    }
    return must_be_name ? first : 0;
}

// False if the text is not what was expected.
static bool split(struct recovery *recovery, struct bytes text) {
    for (bool is_in_type = false; text.size;) {
        size_t size = name_size(recovery, text, !is_in_type);
        is_in_type = !size && (is_in_type || is_type(text));
        if (size)
            vec_push(&recovery->found, bytes_slice(text, 0, size));
        else if (!is_in_type)
            return false;
        text = bytes_from(text, size ?: 1);
    }
    return true;
}

static const char *copy(struct arena *arena, struct bytes text) {
    return arena_copy(arena, text.data, text.size);
}

static void recover(struct recovery *recovery, struct map *names, struct arena *arena) {
    const struct go_unit *unit = recovery->unit;
    recovery->is_claimed = NEW_ARRAY(uint8_t, unit->strings.size);
    claim(recovery, unit->blocks[BLOCK_IMPORTS], 0, IMPORT_SIZE);
    claim(recovery, unit->blocks[BLOCK_PACKAGES], 0, GO_STRING_SIZE);
    claim(recovery, unit->blocks[BLOCK_FILES], 0, GO_STRING_SIZE);
    claim(recovery, unit->symbols, 0, GO_SYMBOL_SIZE);
    claim(recovery, unit->foreign_names, GO_REFERENCE_SIZE, GO_FOREIGN_NAME_SIZE);
    find_described(recovery);

    bool fits = true;
    for (size_t start = 0, end; fits && start < unit->strings.size; start = end + 1) {
        for (end = start; end < unit->strings.size && !recovery->is_claimed[end];)
            end++;
        fits = split(recovery, bytes_slice(unit->strings, start, end - start));
    }
    // One name too many or too few would put all the later ones on the wrong functions.
    if (fits && recovery->found.count == recovery->unnamed.count)
        for (size_t i = 0; i < recovery->found.count; i++)
            map_put_pointer(names, recovery->unnamed.items[i],
                            copy(arena, recovery->found.items[i]));
    free(recovery->is_claimed);
    vec_free(&recovery->found);
    intern_free(&recovery->described);
}

void go_name_callees(const struct go_unit *unit, const uint64_t *references, size_t count,
                     struct map *names, struct arena *arena) {
    struct bytes foreign = unit->foreign_names;
    for (size_t at = 0; at < foreign.size; at += GO_FOREIGN_NAME_SIZE)
        map_put_pointer(names, bytes_number(foreign, at, GO_REFERENCE_SIZE),
                        copy(arena, go_unit_string(unit, foreign, at + GO_REFERENCE_SIZE)));

    struct recovery recovery = {.unit = unit};
    for (size_t i = 0; i < count; i++) {
        uint64_t reference = references[i], symbol;
        if (map_get(names, reference))
            continue;
        if (go_unit_resolve(unit, reference, &symbol)) {
            map_put_pointer(names, reference, copy(arena, go_unit_name(unit, symbol)));
            continue;
        }
        map_put_pointer(names, reference,
                        arena_format(arena, "%s.#%" PRIu64,
                                     copy(arena, package_of(unit, reference)), reference >> 32));
        vec_push(&recovery.unnamed, reference);
    }
    if (recovery.unnamed.count)
        recover(&recovery, names, arena);
    vec_free(&recovery.unnamed);
}
