#include "dwarf/functions.h"

#include <dwarf.h>

#include "dwarf/scan.h"

bool add_die_ranges(struct code_ranges *ranges, struct code_bounds bounds, Dwarf_Die *die,
                    uint64_t base, uint64_t owner) {
    bool has_any = false;
    Dwarf_Addr list_base = 0, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &list_base, &start, &end)) > 0;) {
        // Where a unit has a base, compilers write each list relative to it or give it its own.
        uint64_t missing = base && !list_base && dwarf_hasattr(die, DW_AT_ranges) ? base : 0;
        has_any |= add_kept_range(ranges, bounds, start + missing, end + missing, owner);
    }
    return has_any;
}

static void add_scope(struct function_table *table, struct code_ranges *ranges, Dwarf_Die *die) {
    if (add_die_ranges(ranges, table->bounds, die, table->base, table->scopes.count))
        vec_push(&table->scopes, {*die});
}

struct reading {
    struct function_table *table;
    Dwarf_CU *unit;
};

static void add_function(void *context, const uint8_t *at, uint64_t start, uint64_t end) {
    const struct reading *reading = context;
    struct function_table *table = reading->table;
    Dwarf_Die die = {.addr = (void *)at, .cu = reading->unit};
    if (!end)
        add_scope(table, &table->functions, &die);
    else if (add_kept_range(&table->functions, table->bounds, start, end, table->scopes.count))
        vec_push(&table->scopes, {die});
}

void function_table_read(struct function_table *table, const struct die_reader *reader,
                         Dwarf_Die *unit) {
    struct unit_format format;
    Dwarf_Off first = dwarf_dieoffset(unit), end, abbreviations;
    if (dwarf_next_unit(reader->dwarf, first - dwarf_cuoffset(unit), &end, NULL, &format.version,
                        &abbreviations, &format.address_size, &format.offset_size, NULL, NULL))
        return;
    scan_functions(format, bytes_from(reader->abbreviations, abbreviations),
                   bytes_slice(reader->dies, first, end - first), add_function,
                   &(struct reading){table, unit->cu});
    code_ranges_sort(&table->functions);
}

void function_table_free(struct function_table *table) {
    vec_free(&table->scopes);
    vec_free(&table->functions);
    vec_free(&table->calls);
}

size_t function_table_size(const struct function_table *table) {
    return table->scopes.capacity * sizeof(struct scope) +
           (table->functions.capacity + table->calls.capacity) * sizeof(struct code_range);
}

// A block's own ranges are no guide: gcc lets inlined calls stick out of them.
static void list_calls(struct function_table *table, Dwarf_Die parent, int depth) {
    Dwarf_Die die;
    if (depth == NESTING_MAX || dwarf_child(&parent, &die))
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine)
            add_scope(table, &table->calls, &die);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                 tag == DW_TAG_catch_block)
            list_calls(table, die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct code_ranges calls_in(const struct function_table *table, const struct scope *scope) {
    return code_ranges_part(&table->calls, scope->first_call, scope->call_count);
}

// Moves to the DIE that this one is an instance or the definition of.
static bool go_to_origin(Dwarf_Die *die) {
    Dwarf_Attribute link;
    if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
        !dwarf_attr(die, DW_AT_specification, &link))
        return false;
    // libdw 0.188 looks for DWARF 5's form of dwz's references in the wrong file.
    uint8_t offset_size = 0;
    dwarf_cu_info(link.cu, NULL, NULL, NULL, NULL, NULL, NULL, &offset_size);
    if (link.form == (offset_size == 4 ? DW_FORM_ref_sup4 : DW_FORM_ref_sup8))
        link.form = DW_FORM_GNU_ref_alt;
    return dwarf_formref_die(&link, die);
}

static void describe(struct scope *scope) {
    enum { ORIGINS_MAX = 16 };
    Dwarf_Die *die = &scope->die, at = *die;
    const char *plain_name = NULL;
    int hops = 0;
    do {
        scope->name = scope->name
                          ?: die_text(&at, DW_AT_linkage_name)
                                 ?: die_text(&at, DW_AT_MIPS_linkage_name);
        plain_name = plain_name ?: die_text(&at, DW_AT_name);
        scope->start_line = scope->start_line ?: (uint32_t)die_number(&at, DW_AT_decl_line, 0);
    } while (!(scope->name && scope->start_line) && hops++ < ORIGINS_MAX && go_to_origin(&at));
    scope->name = scope->name ?: plain_name;
    scope->call_file = (uint32_t)die_number(die, DW_AT_call_file, UINT32_MAX);
    scope->call_line = (uint32_t)die_number(die, DW_AT_call_line, 0);
}

static const struct scope *open_scope(struct function_table *table, size_t index) {
    if (table->scopes.items[index].is_open)
        return &table->scopes.items[index];
    size_t first = table->calls.count;
    list_calls(table, table->scopes.items[index].die, 0);
    struct scope *scope = &table->scopes.items[index];
    scope->is_open = true;
    scope->first_call = (uint32_t)first;
    scope->call_count = (uint32_t)(table->calls.count - first);
    struct code_ranges calls = calls_in(table, scope);
    code_ranges_sort(&calls);
    describe(scope);
    return scope;
}

size_t function_table_find(struct function_table *table, uint64_t address,
                           uint32_t chain[NESTING_MAX]) {
    size_t depth = 0;
    struct code_ranges ranges = table->functions;
    for (const struct code_range *range;
         depth < NESTING_MAX && (range = code_ranges_find(&ranges, address)); depth++) {
        chain[depth] = (uint32_t)range->owner;
        ranges = calls_in(table, open_scope(table, chain[depth]));
    }
    return depth;
}
