#include "pdb/types.h"

#include "base/buffer.h"

enum { TYPES_STREAM = 2, IDS_STREAM = 4 };
#define NAME_SIZE_MAX (64 * KIB)

enum {
    LF_CLASS = 0x1504,
    LF_STRUCTURE = 0x1505,
    LF_UNION = 0x1506,
    LF_INTERFACE = 0x1519,
    LF_FUNC_ID = 0x1601,
    LF_MFUNC_ID = 0x1602,
    LF_SUBSTR_LIST = 0x1604,
    LF_STRING_ID = 0x1605,
    LF_CLASS2 = 0x1608,
    LF_STRUCTURE2 = 0x1609,
};

static void open_stream(struct msf *msf, struct type_stream *stream, uint32_t number) {
    struct {
        uint32_t version, header_size, first_index, end_index, records_size;
        uint16_t hash_stream, second_hash_stream;
        uint32_t key_size, buckets, hashes_offset, hashes_size, landmarks_offset, landmarks_size;
    } header = {0};
    msf_copy(msf, number, 0, &header, sizeof header);
    *stream = (struct type_stream){
        true, number, header.first_index, header.header_size,
        msf_read(msf, header.hash_stream, header.landmarks_offset, header.landmarks_size)};
}

struct landmark {
    uint32_t index, offset;
};

static struct landmark landmark_at(const struct type_stream *stream, size_t number) {
    struct landmark landmark;
    memcpy(&landmark, stream->landmarks.data + number * sizeof landmark, sizeof landmark);
    return landmark;
}

static struct landmark landmark_before(const struct type_stream *stream, uint32_t index) {
    size_t count = stream->landmarks.size / sizeof(struct landmark);
    size_t below = COUNT_WHILE(i, count, landmark_at(stream, i).index <= index);
    return below ? landmark_at(stream, below - 1) : (struct landmark){stream->first_index, 0};
}

// Its kind is 0 if there is no such record.
static struct pdb_record record_of(struct pdb_types *types, uint32_t number, uint32_t index) {
    struct msf *msf = &types->index->msf;
    struct type_stream *stream = number == IDS_STREAM ? &types->ids : &types->types;
    if (!stream->is_open)
        open_stream(msf, stream, number);
    struct landmark from = landmark_before(stream, index);
    uint64_t offset = (uint64_t)stream->header_size + from.offset;
    uint16_t length;
    for (uint32_t at = from.index; at <= index && msf_copy(msf, number, offset, &length, 2); at++) {
        if (at == index) {
            struct cursor cursor = cursor_at(msf_read(msf, number, offset, length + 2U), 0);
            return pdb_take_record(&cursor);
        }
        offset += length + 2U;
    }
    return (struct pdb_record){0};
}

// A small number stands for itself. Any other follows a tag that says how wide it is.
static void skip_number(struct cursor *cursor) {
    static const uint8_t sizes[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
    uint32_t tag = cursor_u16(cursor) - 0x8000U;
    if (tag < COUNT_OF(sizes))
        cursor_bytes(cursor, sizes[tag]);
}

static const char *class_name(struct pdb_record record) {
    struct cursor *body = &record.body;
    switch (record.kind) {
    case LF_CLASS:
    case LF_STRUCTURE:
    case LF_INTERFACE:
        cursor_bytes(body, 16);
        break;
    case LF_UNION:
        cursor_bytes(body, 8);
        break;
    case LF_CLASS2:
    case LF_STRUCTURE2:
        cursor_bytes(body, 16);
        skip_number(body); // of members
        break;
    default:
        return "";
    }
    skip_number(body); // its size
    return cursor_string(body);
}

// A long string is a list of its first pieces, and then its last.
static void append_string(struct pdb_types *types, uint32_t id, bool is_piece, struct buffer *out) {
    struct pdb_record string = record_of(types, IDS_STREAM, id);
    if (string.kind != LF_STRING_ID)
        return;
    uint32_t list_id = cursor_u32(&string.body);
    struct pdb_record list = record_of(types, IDS_STREAM, is_piece ? 0 : list_id);
    enum { PIECES_MAX = 256 };
    uint32_t count = list.kind == LF_SUBSTR_LIST ? cursor_u32(&list.body) : 0;
    for (uint32_t i = 0; i < MIN(count, PIECES_MAX) && out->count < NAME_SIZE_MAX; i++)
        append_string(types, cursor_u32(&list.body), true, out);
    buffer_text(out, cursor_string(&string.body));
}

static const char *qualified_name(struct pdb_types *types, uint32_t id) {
    struct pdb_record function = record_of(types, IDS_STREAM, id);
    if (function.kind != LF_FUNC_ID && function.kind != LF_MFUNC_ID)
        return "";
    uint32_t scope = cursor_u32(&function.body);
    cursor_u32(&function.body); // its type
    struct buffer name = {0};
    if (function.kind == LF_MFUNC_ID)
        buffer_text(&name, class_name(record_of(types, TYPES_STREAM, scope)));
    else
        append_string(types, scope, false, &name);
    buffer_text(&name, name.count ? "::" : "");
    buffer_text(&name, cursor_string(&function.body));
    const char *kept = arena_text(&types->index->msf.arena, buffer_string(&name));
    vec_free(&name);
    return kept;
}

const char *pdb_function_name(struct pdb_types *types, uint32_t id) {
    const char *name = map_get_pointer(&types->names, id);
    if (!name)
        map_put_pointer(&types->names, id, name = qualified_name(types, id));
    return *name ? name : NULL;
}

void pdb_types_free(struct pdb_types *types) {
    map_free(&types->names);
}
