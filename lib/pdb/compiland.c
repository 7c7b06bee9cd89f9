#include "pdb/compiland.h"

#include "pdb/annotations.h"

enum {
    S_THUNK32 = 0x1102,
    S_LPROC32 = 0x110f,
    S_GPROC32 = 0x1110,
    S_SEPCODE = 0x1132,
    S_LPROC32_ID = 0x1146,
    S_GPROC32_ID = 0x1147,
    S_INLINESITE = 0x114d,
    S_INLINESITE2 = 0x115d,
};
enum { SIGNATURE_SIZE = 4 };

static uint64_t take_address(const struct pdb_index *index, struct cursor *body) {
    uint32_t offset = cursor_u32(body);
    return pdb_address(index, cursor_u16(body), offset);
}

// A record that opens a scope starts with its parent's offset and that of its own last record.
// This moves `records` there, so that what is inside is read only when it is needed.
static struct pdb_scope take_scope(struct cursor *records, struct cursor *body) {
    cursor_u32(body);
    struct pdb_scope scope = {.first_record = (uint32_t)records->offset,
                              .end_record = cursor_u32(body)};
    cursor_bytes(records, scope.end_record - records->offset);
    return scope;
}

static void add_function(struct compiland *compiland, const struct pdb_index *index,
                         struct cursor *records, struct pdb_record record) {
    struct cursor *body = &record.body;
    struct pdb_scope scope = take_scope(records, body);
    cursor_u32(body); // the next function
    if (record.kind == S_THUNK32) {
        scope.start = take_address(index, body);
        scope.size = cursor_u16(body);
    } else {
        scope.size = cursor_u32(body);
        cursor_bytes(body, 12); // where its prologue ends and its epilogue starts, and its type
        scope.start = take_address(index, body);
    }
    cursor_u8(body); // flags
    scope.name = cursor_string(body);
    compiland->is_damaged |= body->failed;
    if (!body->failed && scope.start &&
        code_ranges_add(&compiland->functions, scope.start, scope.start + scope.size,
                        compiland->scopes.count))
        vec_push(&compiland->scopes, scope);
}

// Profile-guided optimization moves cold code out of its function. The owner of such a range is
// the function's address, until all functions are known.
static void add_moved_code(struct code_ranges *moved, const struct pdb_index *index,
                           struct cursor *records, struct cursor *body) {
    take_scope(records, body);
    uint32_t size = cursor_u32(body);
    cursor_u32(body); // flags
    uint32_t offset = cursor_u32(body), function_offset = cursor_u32(body);
    uint64_t start = pdb_address(index, cursor_u16(body), offset);
    code_ranges_add(moved, start, start + size,
                    pdb_address(index, cursor_u16(body), function_offset));
}

static void adopt_moved_code(struct compiland *compiland, struct code_ranges *moved) {
    vec_each (range, moved) {
        const struct code_range *function = code_ranges_find(&compiland->functions, range->owner);
        range->owner = function ? function->owner : UINT64_MAX;
    }
    vec_each (range, moved)
        if (range->owner != UINT64_MAX)
            vec_push(&compiland->functions, *range);
    code_ranges_sort(&compiland->functions);
}

static void read_functions(struct compiland *compiland, const struct pdb_index *index) {
    struct code_ranges moved = {0};
    struct cursor records = cursor_at(compiland->symbols, SIGNATURE_SIZE);
    while (cursor_left(&records)) {
        struct pdb_record record = pdb_take_record(&records);
        if (record.kind == S_GPROC32 || record.kind == S_LPROC32 || record.kind == S_GPROC32_ID ||
            record.kind == S_LPROC32_ID || record.kind == S_THUNK32)
            add_function(compiland, index, &records, record);
        else if (record.kind == S_SEPCODE)
            add_moved_code(&moved, index, &records, &record.body);
    }
    compiland->is_damaged |= compiland->symbols.size && records.failed;
    code_ranges_sort(&compiland->functions);
    adopt_moved_code(compiland, &moved);
    vec_free(&moved);
}

struct compiland *compiland_read(struct pdb_index *index, size_t number) {
    const struct compiland_entry *entry = &index->compilands.items[number];
    struct compiland *compiland = NEW(struct compiland);
    compiland->symbols = msf_read(&index->msf, entry->stream, 0, entry->symbols_size);
    struct bytes rest =
        msf_read(&index->msf, entry->stream, (uint64_t)entry->symbols_size + entry->old_lines_size,
                 entry->subsections_size);
    compiland->is_damaged = !subsections_read(&compiland->subsections, index, rest) ||
                            compiland->symbols.size != entry->symbols_size ||
                            rest.size != entry->subsections_size;
    read_functions(compiland, index);
    return compiland;
}

void compiland_free(struct compiland *compiland) {
    if (!compiland)
        return;
    subsections_free(&compiland->subsections);
    vec_free(&compiland->scopes);
    vec_free(&compiland->functions);
    vec_free(&compiland->pieces);
    vec_free(&compiland->piece_ranges);
    map_free(&compiland->imported_ids);
    free(compiland);
}

size_t compiland_size(const struct compiland *compiland) {
    size_t ranges = compiland->functions.capacity + compiland->piece_ranges.capacity +
                    compiland->subsections.tables.capacity;
    return ranges * sizeof(struct code_range) +
           compiland->scopes.capacity * sizeof(struct pdb_scope) +
           compiland->pieces.capacity * sizeof(struct pdb_piece) +
           compiland->subsections.inlinees.capacity * sizeof(struct map_slot);
}

static void add_call(struct compiland *compiland, const struct pdb_scope *parent,
                     struct cursor *records, struct pdb_record record) {
    struct pdb_scope call = take_scope(records, &record.body);
    call.inlinee = cursor_u32(&record.body);
    if (record.kind == S_INLINESITE2)
        cursor_u32(&record.body); // how often it ran
    if (records->failed)
        return;
    struct source_line first = subsections_inlinee(&compiland->subsections, call.inlinee);
    call.start_line = first.line;
    call.start = parent->start;
    call.size = parent->size;
    struct annotations run = {record.body, call.size, {.file = first.file, .line = first.line}};
    for (struct annotated_range range; annotations_next(&run, &range);)
        if (code_ranges_add(&compiland->piece_ranges, call.start + range.start,
                            call.start + range.end, compiland->pieces.count))
            vec_push(&compiland->pieces, {(uint32_t)compiland->scopes.count,
                                          {range.file, first.file == NO_FILE ? 0 : range.line},
                                          (uint32_t)range.start,
                                          (uint32_t)range.end});
    compiland->is_damaged |= run.program.failed;
    vec_push(&compiland->scopes, call);
}

struct pdb_scope *compiland_open_scope(struct compiland *compiland, size_t scope) {
    if (compiland->scopes.items[scope].is_open)
        return &compiland->scopes.items[scope];
    struct pdb_scope opened = compiland->scopes.items[scope];
    opened.is_open = true;
    opened.first_call = (uint32_t)compiland->scopes.count;
    opened.first_piece = (uint32_t)compiland->piece_ranges.count;
    if (!opened.inlinee)
        opened.start_line = subsections_line(&compiland->subsections, opened.start).line;
    struct cursor records =
        cursor_at(bytes_slice(compiland->symbols, 0, opened.end_record), opened.first_record);
    while (cursor_left(&records)) {
        struct pdb_record record = pdb_take_record(&records);
        if (record.kind == S_INLINESITE || record.kind == S_INLINESITE2)
            add_call(compiland, &opened, &records, record);
    }
    compiland->is_damaged |= records.failed;
    opened.call_count = (uint32_t)compiland->scopes.count - opened.first_call;
    opened.piece_count = (uint32_t)compiland->piece_ranges.count - opened.first_piece;
    struct code_ranges pieces = compiland_pieces_in(compiland, &opened);
    code_ranges_sort(&pieces);
    compiland->scopes.items[scope] = opened;
    return &compiland->scopes.items[scope];
}

struct code_ranges compiland_pieces_in(const struct compiland *compiland,
                                       const struct pdb_scope *scope) {
    return code_ranges_part(&compiland->piece_ranges, scope->first_piece, scope->piece_count);
}
