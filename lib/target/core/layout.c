#include "target/core/layout.h"

#include <elf.h>

#include "target/core/notes.h"

// libelf wants the whole file at hand, and a compressed or truncated one never is.

enum { SEGMENTS_MAX = 4000000, NOTE_SEGMENTS_MAX = 8, HEADERS_AT_ONCE = 256 };
// Sums of offsets and sizes below this cannot wrap.
#define OFFSET_MAX (UINT64_C(1) << 60)

static bool read_file_header(struct core_file *file, struct core_layout *layout,
                             struct file_span *table, struct error *error) {
    uint8_t header[sizeof(Elf64_Ehdr)] = {0};
    size_t size = core_file_read(file, 0, header, sizeof header);
    if (memcmp(header, ELFMAG, SELFMAG) != 0)
        return fail(error, size ? "it is not a core file" : "it is empty");
    size_t word = header[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    struct cursor cursor = cursor_at((struct bytes){header, size}, EI_NIDENT);
    uint16_t type = cursor_u16(&cursor);
    cursor_bytes(&cursor, 6 + word);
    uint64_t offset = cursor_unsigned(&cursor, word);
    cursor_bytes(&cursor, word + 8);
    uint16_t count = cursor_u16(&cursor);
    *table = (struct file_span){MIN(offset, OFFSET_MAX), count == PN_XNUM ? SEGMENTS_MAX : count};
    if (cursor.failed)
        return fail(error, "it is truncated within its header");
    if (header[EI_DATA] == ELFDATA2LSB && type != ET_CORE)
        return fail(error, "it is a program or a library, not a core file");
    layout->arch = arch_of_elf_header((struct bytes){header, size}, error);
    return layout->arch;
}

static uint32_t read_program_header(struct cursor *cursor, size_t word,
                                    struct core_segment *segment) {
    uint32_t type = cursor_u32(cursor), flags = word == 8 ? cursor_u32(cursor) : 0;
    uint64_t offset = cursor_unsigned(cursor, word), start = cursor_unsigned(cursor, word);
    cursor_unsigned(cursor, word);
    uint64_t stored = cursor_unsigned(cursor, word), size = cursor_unsigned(cursor, word);
    flags = word == 8 ? flags : cursor_u32(cursor);
    cursor_unsigned(cursor, word);
    *segment = (struct core_segment){
        start, start + size, MIN(offset, OFFSET_MAX), MIN(stored, OFFSET_MAX),
        (flags & PF_R ? MAPPING_READ : 0) | (flags & PF_W ? MAPPING_WRITE : 0) |
            (flags & PF_X ? MAPPING_EXECUTE : 0)};
    return cursor->failed ? PT_NULL : type;
}

// `table.size` counts headers. With over 65,534 the true count is at the far end of the file, but
// they also end where the first segment's contents start.
static void read_program_headers(struct core_file *file, struct file_span table,
                                 struct core_layout *layout, struct span_list *notes) {
    size_t word = layout->arch->word_size;
    size_t entry_size = word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    uint8_t entries[HEADERS_AT_ONCE * sizeof(Elf64_Phdr)];
    struct cursor cursor = {0};
    for (uint64_t at = table.offset, end = at + table.size * entry_size; at + entry_size <= end;
         at += entry_size) {
        if (!cursor_left(&cursor))
            cursor =
                cursor_at((struct bytes){entries, core_file_read(file, at, entries,
                                                                 HEADERS_AT_ONCE * entry_size)},
                          0);
        struct core_segment segment;
        uint32_t type = read_program_header(&cursor, word, &segment);
        if (cursor.failed)
            return;
        if (segment.stored && segment.offset > at)
            end = MIN(end, segment.offset);
        if (segment.stored)
            layout->full_size = MAX(layout->full_size, segment.offset + segment.stored);
        if (type == PT_NOTE && notes->count < NOTE_SEGMENTS_MAX)
            vec_push(notes, {segment.offset, segment.stored});
        else if (type == PT_LOAD && segment.start < segment.end)
            vec_push(&layout->segments, segment);
    }
}

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct core_segment *)a)->start,
                   ((const struct core_segment *)b)->start);
}

static void order_segments(struct core_layout *layout) {
    vec_sort(&layout->segments, by_start);
    size_t kept = 0;
    vec_each (segment, &layout->segments) {
        segment->stored = MIN(segment->stored, segment->end - segment->start);
        if (!kept || segment->start >= layout->segments.items[kept - 1].end)
            layout->segments.items[kept++] = *segment;
    }
    layout->segments.count = kept;
}

bool core_layout_read(struct core_file *file, struct core_layout *layout, struct error *error) {
    struct file_span table;
    if (!read_file_header(file, layout, &table, error))
        return false;
    struct span_list notes = {0};
    read_program_headers(file, table, layout, &notes);
    order_segments(layout);
    vec_push(&layout->files.paths, '\0');
    vec_each (segment, &notes)
        core_notes_read(file, *segment, layout);
    vec_free(&notes);
    if (!layout->threads.count)
        return fail(error, layout->full_size > core_file_size(file) || !layout->full_size
                               ? "it is truncated, and ends before the threads' registers"
                               : "it holds no thread's registers");
    if (layout->pid <= 0)
        layout->pid = layout->threads.items[0].tid;
    return true;
}

void core_layout_free(struct core_layout *layout) {
    vec_free(&layout->segments);
    vec_free(&layout->threads);
    mappings_free(&layout->files);
}

static const struct core_segment *segment_at(const struct core_layout *layout, uint64_t address) {
    size_t below = COUNT_UP_TO(layout->segments.items, layout->segments.count, start, address);
    const struct core_segment *segment = below ? &layout->segments.items[below - 1] : NULL;
    return segment && address < segment->end ? segment : NULL;
}

struct file_span core_layout_locate(const struct core_layout *layout, uint64_t address) {
    const struct core_segment *segment = segment_at(layout, address);
    uint64_t skipped = segment ? address - segment->start : 0;
    return segment && skipped < segment->stored
               ? (struct file_span){segment->offset + skipped, segment->stored - skipped}
               : (struct file_span){0};
}

static void append(struct mappings *mappings, struct mapping mapping) {
    if (!mappings->all.count || mapping.start >= vec_last(&mappings->all)->end)
        vec_push(&mappings->all, mapping);
}

void core_layout_mappings(const struct core_layout *layout, struct mappings *mappings) {
    struct buffer paths = {0};
    buffer_add(&paths, layout->files.paths.items, layout->files.paths.count);
    uint32_t vdso_path = (uint32_t)paths.count;
    buffer_add(&paths, "[vdso]", sizeof "[vdso]");
    mappings->paths = (__typeof__(mappings->paths)){paths.items, paths.count, paths.capacity};
    for (size_t s = 0, f = 0; s < layout->segments.count || f < layout->files.all.count;) {
        if (s == layout->segments.count ||
            (f < layout->files.all.count &&
             layout->files.all.items[f].start <= layout->segments.items[s].start)) {
            struct mapping file = layout->files.all.items[f++];
            // gdb writes no segment for the parts of a file that never change, as its code.
            const struct core_segment *segment = segment_at(layout, file.start);
            file.access = segment ? segment->access : MAPPING_READ | MAPPING_EXECUTE;
            append(mappings, file);
        } else {
            const struct core_segment *segment = &layout->segments.items[s++];
            append(mappings,
                   (struct mapping){segment->start, segment->end, .access = segment->access,
                                    .path = segment->start == layout->vdso ? vdso_path : 0});
        }
    }
}
