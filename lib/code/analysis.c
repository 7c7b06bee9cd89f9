#include "code/analysis.h"

#include "code/flow.h"
#include "code/forward.h"

enum {
    PARENTS_MAX = 4,     // tried for a cold part, by name
    GUESSES_MAX = 4,     // entries tried for one pc
    CALLEES_MAX = 65536, // instructions decoded for one pc, to see which calls return
};
#define CACHE_MAX (16 * MIB)

struct function {
    struct layout layout;
    VEC(uint64_t) others; // the starts of its other parts, or of the functions after a guess
};

struct code_analysis {
    struct program program;
    struct entries entries;
    struct returns returns;
    struct map marked, guessed; // functions by their start
    size_t cache_size;
};

static const struct instruction_set *const sets[] = {&instruction_set_x86_64,
                                                     &instruction_set_arm64, &instruction_set_i386};

const struct instruction_set *instruction_set_of(const struct arch *arch) {
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (sets[i]->arch == arch)
            return sets[i];
    return NULL;
}

void code_load_decoders(void) {
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        sets[i]->load();
}

struct code_analysis *code_analysis_new(const struct image *image, struct cfi_table *eh_frame,
                                        const struct symbol_table *symbols) {
    struct code_analysis *analysis = NEW(struct code_analysis);
    analysis->program =
        (struct program){image, image->arch, instruction_set_of(image->arch), eh_frame, symbols};
    analysis->entries.program = &analysis->program;
    analysis->returns.entries = &analysis->entries;
    return analysis;
}

static void free_functions(struct map *functions) {
    for (size_t i = 0; i < functions->capacity; i++) {
        struct function *function = (struct function *)functions->slots[i].value;
        if (function) {
            vec_free(&function->layout.runs);
            vec_free(&function->others);
            free(function);
        }
    }
    map_free(functions);
}

static void empty_cache(struct code_analysis *analysis) {
    free_functions(&analysis->marked);
    free_functions(&analysis->guessed);
    analysis->cache_size = 0;
}

void code_analysis_free(struct code_analysis *analysis) {
    if (!analysis)
        return;
    empty_cache(analysis);
    returns_free(&analysis->returns);
    entries_free(&analysis->entries);
    free(analysis);
}

size_t code_analysis_size(const struct code_analysis *analysis) {
    if (!analysis)
        return 0;
    size_t slots = analysis->returns.functions.capacity + analysis->returns.imports.names.capacity;
    return analysis->cache_size + analysis->entries.size / 8 + slots * sizeof(struct map_slot);
}

// A function that is only ever jumped to has no entry of its own. It shows as code that nothing in
// the function before it leads to.
static void list_unreferenced(struct code_analysis *analysis, const struct graph *graph,
                              struct function *function) {
    bool is_cut_off = false;
    for (size_t i = 0; i < graph->parts[0].count; i++) {
        const struct instruction *instruction = &graph->nodes.items[i].instruction;
        if (instruction->effect == EFFECT_PADDING && is_cut_off)
            continue;
        if (is_cut_off && !graph->nodes.items[i].is_label)
            vec_push(&function->others, instruction->address);
        is_cut_off = instruction->flow == FLOW_CALL
                         ? returns_from(&analysis->returns, instruction) == RETURNS_NEVER
                         : !instruction_continues(instruction);
    }
}

static const struct function *analyse(struct code_analysis *analysis, const struct extent *extent,
                                      bool is_guess) {
    const struct program *program = &analysis->program;
    struct map *cache = is_guess ? &analysis->guessed : &analysis->marked;
    struct function *function = map_get_pointer(cache, extent->start);
    if (function)
        return function;
    function = NEW(struct function);
    map_put_pointer(cache, extent->start, function);
    struct graph graph;
    if (graph_build(&graph, program, extent)) {
        if (is_guess || extent_is_entry(program, extent))
            flow_analyse(program, &graph, is_guess ? &analysis->returns : NULL, &function->layout);
        if (is_guess)
            list_unreferenced(analysis, &graph, function);
        for (size_t i = 1; i < graph.part_count && !is_guess; i++)
            vec_push(&function->others, graph.parts[i].extent.start);
    }
    graph_free(&graph);
    analysis->cache_size += sizeof *function + function->others.capacity * sizeof(uint64_t) +
                            function->layout.runs.capacity * sizeof(struct layout_run);
    return function;
}

static bool has_part(const struct function *function, uint64_t start) {
    vec_each (other, &function->others)
        if (*other == start)
            return true;
    return false;
}

static const struct frame_shape *shape_from(struct code_analysis *analysis,
                                            const struct extent *extent, uint64_t address) {
    return layout_at(&analyse(analysis, extent, false)->layout, address);
}

// A cold part is entered with its function's frame in place, so that function has to be found.
static const struct frame_shape *find_in_extent(struct code_analysis *analysis,
                                                const struct extent *extent, uint64_t address) {
    const struct program *program = &analysis->program;
    const struct frame_shape *shape = NULL;
    struct extent parent;
    if (extent_parent_by_order(extent, &parent) &&
        has_part(analyse(analysis, &parent, false), extent->start)) {
        // Its first block may have no frame, and so pass for an entry although the rest do not.
        shape = shape_from(analysis, &parent, address);
        if (shape || parent.start > extent->start)
            return shape;
    }
    const struct function *own = analyse(analysis, extent, false);
    if (own->layout.runs.count)
        return layout_at(&own->layout, address);
    vec_each (other, &own->others)
        if (!shape && extent_find(program, *other, &parent))
            shape = shape_from(analysis, &parent, address);
    size_t position = 0;
    for (int count = 0; !shape && count < PARENTS_MAX &&
                        extent_parent_by_name(program, extent, &position, &parent);
         count++)
        shape = shape_from(analysis, &parent, address);
    return shape;
}

static const struct frame_shape *find_by_guess(struct code_analysis *analysis, uint64_t address) {
    struct extent extent = {entries_at_or_below(&analysis->entries, address),
                            entries_above(&analysis->entries, address)};
    if (!extent.start || extent.end <= address)
        return NULL;
    const struct function *first = analyse(analysis, &extent, true);
    const struct frame_shape *shape = layout_at(&first->layout, address);
    for (size_t i = first->others.count, guesses = 1; !shape && i-- && guesses < GUESSES_MAX;)
        if (first->others.items[i] <= address) {
            extent.start = first->others.items[i];
            shape = layout_at(&analyse(analysis, &extent, true)->layout, address);
            guesses++;
        }
    return shape;
}

// Every question starts here, while nothing points into the cache.
static bool begin(struct code_analysis *analysis, uint64_t address) {
    const struct program *program = &analysis->program;
    const struct segment *segment = image_segment_at(program->image, address);
    if (analysis->cache_size > CACHE_MAX)
        empty_cache(analysis);
    analysis->returns.budget = CALLEES_MAX;
    return segment && segment->flags & PF_X && program->set && program->set->load();
}

static bool follows_call(const struct program *program, uint64_t pc) {
    for (uint64_t size = CALL_SIZE_MAX; size; size--) {
        struct bytes code = bytes_slice(image_bytes_at(program->image, pc - size), 0, size);
        if (code.size == size)
            return program->arch->ends_with_call(code);
    }
    return false;
}

// CFI that is based on the frame pointer says where in the frame that points.
static bool agrees_with_cfi(const struct arch *arch, const struct extent *extent, uint64_t address,
                            struct value fp) {
    struct cfi_row row;
    if (!extent->has_fde || !cfi_row_at(&extent->fde, address, &row) ||
        row.cfa.kind != RULE_REGISTER || row.cfa.base != arch->fp)
        return true;
    return value_is_from(fp, arch->sp) && row.cfa.offset == arch_call_push(arch) - fp.offset;
}

bool code_frame_pointer_offset(struct code_analysis *analysis, uint64_t pc, bool is_return_address,
                               int64_t *offset) {
    const struct program *program = &analysis->program;
    uint64_t address = pc - is_return_address;
    struct extent extent;
    if (!begin(analysis, address) || (is_return_address && !follows_call(program, pc)) ||
        !extent_find(program, address, &extent))
        return false;
    const struct frame_shape *shape = find_in_extent(analysis, &extent, address);
    if (!shape || !value_comparable(shape->fp, shape->sp) ||
        !agrees_with_cfi(program->arch, &extent, address, shape->fp))
        return false;
    *offset = shape->fp.offset - shape->sp.offset;
    return true;
}

static bool cfa_of_shape(const struct arch *arch, const struct frame_shape *shape,
                         struct cfi_rule *cfa) {
    uint8_t base = value_is_from(shape->sp, arch->sp) ? arch->sp : arch->fp;
    struct value value = base == arch->sp ? shape->sp : shape->fp, anchor = shape->anchor;
    if (value_is_from(value, arch->sp))
        *cfa =
            (struct cfi_rule){RULE_REGISTER, base, .offset = arch_call_push(arch) - value.offset};
    else if (anchor.kind)
        *cfa = (struct cfi_rule){anchor.kind == VALUE_LOADED ? RULE_AT_REGISTER : RULE_REGISTER,
                                 (uint8_t)anchor.base, .offset = anchor.offset};
    else
        return false;
    return true;
}

static bool row_of_shape(const struct arch *arch, const struct frame_shape *shape,
                         bool is_return_address, struct cfi_row *row) {
    if (!shape || !cfa_of_shape(arch, shape, &row->cfa))
        return false;
    for (unsigned number = 0; number < arch->register_count; number++) {
        struct cfi_rule *rule = &row->registers[number];
        if (shape->realigned >> number & 1)
            *rule = (struct cfi_rule){RULE_AT_REGISTER, arch->fp,
                                      .offset = shape->saved[number] - shape->fp.offset};
        else if (shape->saved[number] || (number == arch->pc && !arch->link))
            *rule = (struct cfi_rule){.kind = RULE_AT_CFA_OFFSET,
                                      .offset = shape->saved[number] - arch_call_push(arch)};
        else if (arch_preserved(arch) >> number & 1)
            *rule = (struct cfi_rule){.kind = shape->kept >> number & 1 ? RULE_SAME_VALUE
                                                                        : RULE_UNDEFINED};
    }
    // The shape is that before the call, which then overwrites the link register.
    uint8_t kind = row->registers[row->return_register].kind;
    return kind != RULE_UNDEFINED && (kind != RULE_SAME_VALUE || !is_return_address);
}

static bool find_signal_row(const struct image *image, uint64_t pc, struct cfi_row *row) {
    const struct arch *arch = image->arch;
    const struct signal_return *at = arch->signal_returns;
    while (at->size && !bytes_equal(bytes_slice(image_bytes_at(image, pc - at->pc), 0, at->size),
                                    (struct bytes){(const uint8_t *)at->code, at->size}))
        at++;
    if (!at->size)
        return false;
    row->is_signal_frame = true;
    row->cfa = (struct cfi_rule){.kind = RULE_REGISTER, .base = arch->sp};
    for (unsigned number = 0; number < arch->register_count; number++)
        row->registers[number] =
            (struct cfi_rule){.kind = RULE_AT_CFA_OFFSET,
                              .offset = at->context + arch->word_size * arch->signal_slots[number]};
    return true;
}

// The ways are tried in order of how little they assume.
bool code_find_row(struct code_analysis *analysis, uint64_t pc, bool is_return_address,
                   struct cfi_row *row) {
    const struct program *program = &analysis->program;
    const struct arch *arch = program->arch;
    uint64_t address = pc - is_return_address;
    *row = (struct cfi_row){.start = address, .end = address + 1, .return_register = arch->pc};
    if (find_signal_row(program->image, pc, row))
        return true;
    row->return_register = arch->link ?: arch->pc;
    if (!begin(analysis, address) || (is_return_address && !follows_call(program, pc)))
        return false;
    if (program->set->is_outermost(program->image, pc, is_return_address)) {
        row->cfa = (struct cfi_rule){.kind = RULE_REGISTER, .base = arch->sp};
        row->registers[row->return_register].kind = RULE_UNDEFINED;
        return true;
    }
    struct extent extent;
    bool is_marked = extent_find(program, address, &extent);
    if (is_marked &&
        row_of_shape(arch, find_in_extent(analysis, &extent, address), is_return_address, row))
        return true;
    if (!is_return_address && forward_find_row(program, NULL, pc, false, row))
        return true;
    if (!is_marked && row_of_shape(arch, find_by_guess(analysis, address), is_return_address, row))
        return true;
    return !(is_marked && is_return_address) &&
           forward_find_row(program, &analysis->returns, pc, is_return_address, row);
}

uint8_t code_clone_result(struct code_analysis *analysis, uint64_t pc) {
    const struct program *program = &analysis->program;
    return begin(analysis, pc) && program->set->follows_clone(program->image, pc)
               ? program->set->syscall_result
               : NO_CLONE;
}
