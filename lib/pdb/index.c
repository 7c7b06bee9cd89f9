#include "pdb/index.h"

#include <stdio.h>

enum { INFO_STREAM = 1, DBI_STREAM = 3, NO_STREAM = 0xffff };
enum { SECTION_HEADER_SIZE = 40, SECTION_HOLDS_CODE = 0x20 };

// The parts of the DBI stream follow its header in this order.
enum { COMPILANDS, CONTRIBUTIONS, SECTION_MAP, FILES, TYPE_SERVERS, EDITS, EXTRA_STREAMS, PARTS };

struct dbi_header {
    uint32_t signature, version, age;
    uint16_t globals_stream, build, publics_stream, dll_version, records_stream, dll_rebuild;
    uint32_t sizes[TYPE_SERVERS + 1];
    uint32_t type_server, extra_streams_size, edits_size;
    uint16_t flags, machine;
    uint32_t padding;
};

// Its first three fields are little-endian numbers.
void pdb_guid_text(const uint8_t guid[PDB_GUID_SIZE], char text[PDB_GUID_TEXT_SIZE]) {
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6};
    for (size_t i = 0; i < PDB_GUID_SIZE; i++)
        snprintf(text + 2 * i, 3, "%02X", guid[i < COUNT_OF(order) ? order[i] : i]);
}

// A hash table from names to streams, stored as its used slots alone.
static void read_named_streams(struct pdb_index *index, struct cursor *cursor) {
    struct bytes names = cursor_bytes(cursor, cursor_u32(cursor));
    uint32_t count = cursor_u32(cursor);
    cursor_u32(cursor);               // capacity
    for (int set = 0; set < 2; set++) // of used and of deleted slots
        cursor_bytes(cursor, cursor_u32(cursor) * UINT64_C(4));
    for (; count && !cursor->failed; count--) {
        const char *name = bytes_string(names, cursor_u32(cursor));
        uint32_t stream = cursor_u32(cursor);
        if (name && strcmp(name, "/names") == 0)
            index->strings_stream = stream;
    }
}

static bool read_info(struct pdb_index *index, struct error *error) {
    enum { FEATURE_FASTLINK = 0x494e494d };
    struct cursor cursor = cursor_at(msf_whole(&index->msf, INFO_STREAM), 12);
    struct bytes guid = cursor_bytes(&cursor, PDB_GUID_SIZE);
    read_named_streams(index, &cursor);
    if (cursor.failed)
        return fail(error, "the PDB is corrupt: its information stream makes no sense");
    memcpy(index->guid, guid.data, PDB_GUID_SIZE);
    while (cursor_left(&cursor))
        if (cursor_u32(&cursor) == FEATURE_FASTLINK)
            return fail_as(error, ERROR_UNSUPPORTED,
                           "a PDB from /DEBUG:FASTLINK is not supported: link with /DEBUG:FULL");
    return true;
}

static bool read_compilands(struct pdb_index *index, struct bytes part) {
    struct cursor cursor = cursor_at(part, 0);
    // Two compilands never share a stream, and reading one twice would cost memory twice.
    bool *is_taken = NEW_ARRAY(bool, NO_STREAM + 1);
    while (cursor_left(&cursor)) {
        cursor_bytes(&cursor, 34); // its first contribution, and flags
        struct compiland_entry entry = {.stream = cursor_u16(&cursor)};
        entry.symbols_size = cursor_u32(&cursor);
        entry.old_lines_size = cursor_u32(&cursor);
        entry.subsections_size = cursor_u32(&cursor);
        cursor_bytes(&cursor, 16); // about its source files
        entry.name = cursor_string(&cursor);
        cursor_string(&cursor); // the library that it came from
        cursor_bytes(&cursor, MIN(-cursor.offset % 4, cursor_left(&cursor)));
        if (entry.stream == NO_STREAM || is_taken[entry.stream])
            entry = (struct compiland_entry){entry.name, NO_STREAM};
        is_taken[entry.stream] = true;
        vec_push(&index->compilands, entry);
    }
    free(is_taken);
    return !cursor.failed;
}

static bool read_contributions(struct pdb_index *index, struct bytes part) {
    struct contribution {
        uint16_t section, padding;
        uint32_t offset, size, flags;
        uint16_t compiland;
    } entry;
    struct cursor cursor = cursor_at(part, 0);
    uint32_t version = cursor_u32(&cursor) - 0xeffe0000;
    size_t entry_size = version == 20140516 ? 32 : 28;
    if (part.size && version != 20140516 && version != 19970605)
        return false;
    while (cursor_left(&cursor) >= entry_size) {
        memcpy(&entry, cursor_bytes(&cursor, entry_size).data, sizeof entry);
        uint64_t start = pdb_address(index, entry.section, entry.offset);
        if (start && entry.flags & SECTION_HOLDS_CODE && entry.compiland < index->compilands.count)
            code_ranges_add(&index->contributions, start, start + entry.size, entry.compiland);
    }
    code_ranges_sort(&index->contributions);
    return true;
}

static struct bytes dbi_part(struct pdb_index *index, const struct dbi_header *header, int part) {
    uint32_t sizes[PARTS] = {
        [EDITS] = header->edits_size, [EXTRA_STREAMS] = header->extra_streams_size};
    memcpy(sizes, header->sizes, sizeof header->sizes);
    uint64_t offset = sizeof *header;
    for (int i = 0; i < part; i++)
        offset += sizes[i];
    return msf_read(&index->msf, DBI_STREAM, offset, sizes[part]);
}

static struct bytes extra_stream(struct pdb_index *index, struct bytes numbers, size_t which) {
    struct cursor cursor = cursor_at(numbers, which * 2);
    uint16_t stream = cursor_u16(&cursor);
    return msf_whole(&index->msf, cursor.failed ? NO_STREAM : stream);
}

static bool read_dbi(struct pdb_index *index, struct error *error) {
    enum { ADDRESS_MAP = 4, SECTION_HEADERS = 5 };
    struct dbi_header header;
    if (!msf_copy(&index->msf, DBI_STREAM, 0, &header, sizeof header))
        return fail_as(error, ERROR_UNSUPPORTED,
                       "this PDB holds a compiler's types and no code: use the linker's PDB");
    if (header.signature != UINT32_MAX)
        return fail(error, "the PDB is corrupt: its DBI stream has no signature");
    // This age is the program's. The one in the information stream rises when tools add to the
    // file.
    index->age = header.age;
    index->publics_stream = header.publics_stream;
    index->records_stream = header.records_stream;
    struct bytes extras = dbi_part(index, &header, EXTRA_STREAMS);
    if (extra_stream(index, extras, ADDRESS_MAP).size)
        return fail_as(error, ERROR_UNSUPPORTED,
                       "a PDB of code that was rearranged after linking (OMAP) is not supported");
    index->section_headers = extra_stream(index, extras, SECTION_HEADERS);
    if (!index->section_headers.size)
        return fail(error, "the PDB is corrupt: it lists no sections");
    return (read_compilands(index, dbi_part(index, &header, COMPILANDS)) &&
            read_contributions(index, dbi_part(index, &header, CONTRIBUTIONS))) ||
           fail(error, "the PDB is corrupt: its list of modules makes no sense");
}

bool pdb_index_open(struct pdb_index *index, struct bytes file, struct error *error) {
    *index = (struct pdb_index){.strings_stream = NO_STREAM};
    return msf_open(&index->msf, file, error) && read_info(index, error) && read_dbi(index, error);
}

void pdb_index_free(struct pdb_index *index) {
    vec_free(&index->compilands);
    vec_free(&index->contributions);
    arena_free(&index->msf.arena);
}

uint64_t pdb_address(const struct pdb_index *index, uint32_t section, uint32_t offset) {
    struct cursor header =
        cursor_at(index->section_headers, (uint64_t)(section - 1) * SECTION_HEADER_SIZE + 12);
    uint64_t start = cursor_u32(&header);
    return start ? start + offset : 0;
}

const char *pdb_string(struct pdb_index *index, uint32_t offset) {
    enum { HEADER_SIZE = 12 };
    return bytes_string(msf_whole(&index->msf, index->strings_stream),
                        (uint64_t)offset + HEADER_SIZE);
}

// After a header and a hash table come the offsets of the records, sorted by address.
static struct bytes public_offsets(struct pdb_index *index) {
    enum { HEADER_SIZE = 28 };
    struct bytes stream = msf_whole(&index->msf, index->publics_stream);
    struct cursor header = cursor_at(stream, 0);
    uint64_t hash_size = cursor_u32(&header);
    return bytes_slice(stream, HEADER_SIZE + hash_size, cursor_u32(&header));
}

size_t pdb_public_count(struct pdb_index *index) {
    return public_offsets(index).size / 4;
}

struct public_symbol pdb_public(struct pdb_index *index, size_t number) {
    enum { S_PUB32 = 0x110e };
    struct cursor offsets = cursor_at(public_offsets(index), number * 4);
    struct cursor records =
        cursor_at(msf_whole(&index->msf, index->records_stream), cursor_u32(&offsets));
    struct pdb_record record = pdb_take_record(&records);
    cursor_u32(&record.body); // flags
    uint32_t offset = cursor_u32(&record.body), section = cursor_u16(&record.body);
    const char *name = cursor_string(&record.body);
    // Absolute symbols come last, in a section that does not exist.
    return (struct public_symbol){record.kind == S_PUB32 && *name ? name : NULL,
                                  pdb_address(index, section, offset)
                                      ?: section ? UINT64_MAX
                                                 : 0};
}

const char *pdb_public_name(struct pdb_index *index, uint64_t address) {
    const struct code_range *contribution = code_ranges_find(&index->contributions, address);
    if (!contribution)
        return NULL;
    size_t below = COUNT_WHILE(i, pdb_public_count(index), pdb_public(index, i).address <= address);
    struct public_symbol found = below ? pdb_public(index, below - 1) : (struct public_symbol){0};
    return found.address >= contribution->start ? found.name : NULL;
}
