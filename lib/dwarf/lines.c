#include "dwarf/lines.h"

#include <ctype.h>
#include <dwarf.h>

#include "dwarf/form.h"

struct line_program {
    struct line_table *table;
    const struct bytes *parts;
    struct code_bounds bounds;
    struct cursor cursor;
    struct unit_format format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct bytes operand_counts;
    VEC(const char *) directories;

    struct line_row row;
    size_t first_row; // of the sequence under way
};

struct field {
    const char *text;
    uint64_t number;
};

static struct field read_field(struct line_program *program, uint64_t form) {
    struct cursor *cursor = &program->cursor;
    if (form == DW_FORM_string)
        return (struct field){cursor_string(cursor)};
    // A field of no size would let a list go on without end.
    if (!form_size(program->format, form))
        cursor_fail(cursor);
    uint64_t number = form_read(cursor, program->format, form);
    if (form != DW_FORM_strp && form != DW_FORM_line_strp)
        return (struct field){.number = number};
    return (struct field){
        bytes_string(program->parts[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR], number)};
}

static void add_file(struct line_program *program, const char *name, uint64_t directory) {
    bool is_known = directory < program->directories.count;
    vec_push(&program->table->files,
             {name, is_known ? program->directories.items[directory] : NULL});
}

// DWARF 5 describes the fields of a list's entries before it gives them.
static void read_described_list(struct line_program *program, bool has_files) {
    struct cursor *cursor = &program->cursor;
    struct {
        uint64_t content, form;
    } fields[UINT8_MAX];
    size_t field_count = cursor_u8(cursor);
    for (size_t i = 0; i < field_count; i++) {
        fields[i].content = cursor_uleb(cursor);
        fields[i].form = cursor_uleb(cursor);
    }
    for (uint64_t left = cursor_uleb(cursor); left && field_count && !cursor->failed; left--) {
        struct field entry = {0};
        for (size_t i = 0; i < field_count; i++) {
            struct field field = read_field(program, fields[i].form);
            if (fields[i].content == DW_LNCT_path)
                entry.text = field.text;
            else if (fields[i].content == DW_LNCT_directory_index)
                entry.number = field.number;
        }
        if (has_files)
            add_file(program, entry.text, entry.number);
        else
            vec_push(&program->directories, entry.text);
    }
}

// Before DWARF 5, both lists count from one.
static void read_plain_lists(struct line_program *program) {
    struct cursor *cursor = &program->cursor;
    vec_push(&program->directories, NULL);
    for (const char *name; *(name = cursor_string(cursor));)
        vec_push(&program->directories, name);
    add_file(program, NULL, 0);
    for (const char *name; *(name = cursor_string(cursor));) {
        add_file(program, name, cursor_uleb(cursor));
        cursor_uleb(cursor); // time
        cursor_uleb(cursor); // size
    }
}

// Leaves the cursor over the opcodes.
static bool read_header(struct line_program *program) {
    struct cursor *cursor = &program->cursor;
    uint64_t length = cursor_u32(cursor);
    program->format.offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = cursor_u64(cursor);
    *cursor = cursor_at(cursor_bytes(cursor, length), 0);
    program->format.version = cursor_u16(cursor);
    if (program->format.version < 2 || program->format.version > 5)
        return false;
    if (program->format.version == 5)
        cursor_u16(cursor); // the sizes of an address and a segment selector
    uint64_t header_size = cursor_unsigned(cursor, program->format.offset_size);
    struct cursor opcodes = *cursor;
    cursor_bytes(&opcodes, header_size);
    program->instruction_size = cursor_u8(cursor);
    cursor_bytes(cursor,
                 program->format.version >= 4 ? 2 : 1); // operations an instruction, is_stmt
    program->line_base = (int8_t)cursor_u8(cursor);
    program->line_range = cursor_u8(cursor);
    program->opcode_base = cursor_u8(cursor);
    program->operand_counts = cursor_bytes(cursor, program->opcode_base - 1U);
    bool is_sound = !cursor->failed && program->line_range;
    if (program->format.version == 5) {
        read_described_list(program, false);
        read_described_list(program, true);
    } else {
        read_plain_lists(program);
    }
    *cursor = opcodes;
    return is_sound;
}

// Of the rows for one address only the last covers any code.
static void emit_row(struct line_program *program) {
    struct line_table *table = program->table;
    if (table->rows.count > program->first_row &&
        vec_last(&table->rows)->address == program->row.address)
        *vec_last(&table->rows) = program->row;
    else
        vec_push(&table->rows, program->row);
}

static void begin_sequence(struct line_program *program) {
    program->row = (struct line_row){.file = 1, .line = 1};
    program->first_row = program->table->rows.count;
}

static void end_sequence(struct line_program *program) {
    struct line_table *table = program->table;
    size_t first = program->first_row, count = table->rows.count - first;
    if (count && add_kept_range(&table->ranges, program->bounds, table->rows.items[first].address,
                                program->row.address, table->sequences.count))
        vec_push(&table->sequences, {first, count});
    else
        table->rows.count = first;
    begin_sequence(program);
}

static void run_extended(struct line_program *program) {
    struct cursor *cursor = &program->cursor;
    struct cursor body = cursor_at(cursor_bytes(cursor, cursor_uleb(cursor)), 0);
    uint8_t opcode = cursor_u8(&body);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(program);
    else if (opcode == DW_LNE_set_address)
        program->row.address = cursor_unsigned(&body, MIN(cursor_left(&body), 8));
}

static void advance(struct line_program *program, uint64_t instructions) {
    program->row.address += instructions * program->instruction_size;
}

static void run_standard(struct line_program *program, uint8_t opcode) {
    struct cursor *cursor = &program->cursor;
    switch (opcode) {
    case DW_LNS_copy:
        return emit_row(program);
    case DW_LNS_advance_pc:
        return advance(program, cursor_uleb(cursor));
    case DW_LNS_const_add_pc:
        return advance(program, (255U - program->opcode_base) / program->line_range);
    case DW_LNS_fixed_advance_pc:
        program->row.address += cursor_u16(cursor);
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)cursor_sleb(cursor);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)cursor_uleb(cursor);
        break;
    default:
        for (uint8_t left = program->operand_counts.data[opcode - 1]; left; left--)
            cursor_uleb(cursor);
    }
}

static void run(struct line_program *program) {
    begin_sequence(program);
    while (cursor_left(&program->cursor)) {
        uint8_t opcode = cursor_u8(&program->cursor);
        if (opcode >= program->opcode_base) {
            unsigned special = opcode - program->opcode_base;
            advance(program, special / program->line_range);
            program->row.line += (uint32_t)program->line_base + special % program->line_range;
            emit_row(program);
        } else if (opcode) {
            run_standard(program, opcode);
        } else {
            run_extended(program);
        }
    }
}

void line_table_read(struct line_table *table, const struct bytes parts[DEBUG_PART_COUNT],
                     uint64_t offset, struct code_bounds bounds) {
    struct line_program program = {table, parts, bounds, cursor_at(parts[DEBUG_LINE], offset)};
    if (read_header(&program))
        run(&program);
    vec_free(&program.directories);
    code_ranges_sort(&table->ranges);
}

void line_table_free(struct line_table *table) {
    vec_free(&table->files);
    vec_free(&table->rows);
    vec_free(&table->sequences);
    vec_free(&table->ranges);
}

size_t line_table_size(const struct line_table *table) {
    return table->files.capacity * sizeof(struct line_file) +
           table->rows.capacity * sizeof(struct line_row) +
           table->ranges.capacity * (sizeof(struct code_range) + sizeof(struct line_sequence));
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address) {
    const struct code_range *range = code_ranges_find(&table->ranges, address);
    if (!range)
        return NULL;
    struct line_sequence sequence = table->sequences.items[range->owner];
    const struct line_row *rows = table->rows.items + sequence.first_row;
    size_t below = COUNT_UP_TO(rows, sequence.row_count, address, address);
    return below ? &rows[below - 1] : NULL;
}

// MinGW writes Windows paths.
static bool is_absolute(const char *path) {
    return *path == '/' || *path == '\\' || (isalpha((unsigned char)*path) && path[1] == ':');
}

static const char *join(struct arena *arena, const char *directory, const char *name) {
    if (!directory || !*directory || is_absolute(name))
        return name;
    size_t length = strlen(directory);
    char *path = ARENA_NEW(arena, char, length + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy(path, directory), directory[length - 1] == '/' ? "" : "/"), name);
    return path;
}

const char *line_table_path(struct line_table *table, uint64_t file, struct arena *arena) {
    struct line_file *entry = file < table->files.count ? &table->files.items[file] : NULL;
    if (!entry || !entry->name || entry->path)
        return entry ? entry->path : NULL;
    entry->path = join(arena, entry->directory, entry->name);
    // The unit's directory may be relative too, and DWARF 5 repeats it as the first of the list.
    if (!entry->directory || !table->directory || strcmp(entry->directory, table->directory) != 0)
        entry->path = join(arena, table->directory, entry->path);
    return entry->path;
}
