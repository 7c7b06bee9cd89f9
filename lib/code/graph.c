#include "code/graph.h"

#include "cfi/lsda.h"

enum { NODES_MAX = 128 * 1024, CASES_MAX = 64 * 1024 };

struct builder {
    struct graph *graph;
    const struct program *program;
    bool failed;
};

static const struct part *part_at(const struct graph *graph, uint64_t address) {
    for (const struct part *part = graph->parts; part < graph->parts + graph->part_count; part++)
        if (address >= part->extent.start && address < part->extent.end)
            return part;
    return NULL;
}

// The instruction that holds the byte at `address`.
static uint32_t node_over(const struct graph *graph, uint64_t address) {
    const struct part *part = part_at(graph, address);
    if (!part)
        return NO_NODE;
    const struct node *nodes = graph->nodes.items + part->first;
    return (uint32_t)(part->first + COUNT_UP_TO(nodes, part->count, instruction.address, address) -
                      1);
}

static uint32_t node_at(const struct graph *graph, uint64_t address) {
    uint32_t index = node_over(graph, address);
    bool is_start = index != NO_NODE && graph->nodes.items[index].instruction.address == address;
    return is_start ? index : NO_NODE;
}

static void add_part(struct builder *builder, const struct extent *extent) {
    struct graph *graph = builder->graph;
    size_t first = graph->nodes.count;
    vec_reserve(&graph->nodes, MIN((extent->end - extent->start) / 4, NODES_MAX));
    for (uint64_t address = extent->start; address < extent->end;) {
        if (graph->nodes.count == NODES_MAX) {
            builder->failed = true;
            return;
        }
        vec_push(&graph->nodes, {program_decode(builder->program, address), NO_NODE, NO_NODE});
        address = instruction_end(&vec_last(&graph->nodes)->instruction);
    }
    vec_last(&graph->nodes)->ends_part = true;
    graph->parts[graph->part_count++] = (struct part){*extent, first, graph->nodes.count - first};
}

static bool is_import_stub(const struct program *program, uint64_t address) {
    for (int count = 0; count < (program->arch->link ? 6 : 3); count++) {
        struct instruction instruction = program_decode(program, address);
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP && instruction_uses_slot(&instruction);
        address = instruction_end(&instruction);
    }
    return false;
}

// Adds the extent at `address` if it is more of this function, and not the callee of a tail call.
// An address from a table may be no code at all, so it needs better evidence than a jump's.
static void follow(struct builder *builder, uint64_t address, bool is_certain) {
    struct graph *graph = builder->graph;
    const struct program *program = builder->program;
    struct extent extent, parent;
    if (part_at(graph, address) || graph->part_count == PARTS_MAX || builder->failed ||
        !extent_find(program, address, &extent) || part_at(graph, extent.start))
        return;
    bool is_own =
        extent_parent_by_order(&extent, &parent) && parent.start == graph->parts[0].extent.start;
    if (is_own ||
        (((is_certain && address != extent.start) || !extent_is_entry(program, &extent)) &&
         !is_import_stub(program, address)))
        add_part(builder, &extent);
}

static uint32_t add_label(struct builder *builder, uint64_t address) {
    follow(builder, address, true);
    uint32_t index = node_over(builder->graph, address);
    if (index == NO_NODE)
        return index;
    struct node *node = &builder->graph->nodes.items[index];
    // Hand-written code may jump over a lock prefix. Anything else means that data was decoded.
    if (address != node->instruction.address &&
        (address != node->instruction.address + 1 ||
         program_decode(builder->program, address).size != node->instruction.size - 1))
        builder->failed = true;
    node->is_label = true;
    return index;
}

static void link_jumps(struct builder *builder, const struct part *part) {
    struct graph *graph = builder->graph;
    for (size_t i = part->first; i < part->first + part->count; i++) {
        const struct instruction *instruction = &graph->nodes.items[i].instruction;
        // A branch that cannot be taken may point just past its function.
        if (instruction->target && instruction->flow != FLOW_CALL &&
            instruction->target != part->extent.end) {
            uint32_t target = add_label(builder, instruction->target);
            graph->nodes.items[i].target = target;
        }
    }
}

static bool note_arguments(void *context, const struct cfi_row *row) {
    struct graph *graph = context;
    if (!row->arguments_size)
        return true;
    for (size_t i = node_over(graph, row->start); i < graph->nodes.count; i++) {
        struct node *node = &graph->nodes.items[i];
        if (node->instruction.address >= row->end)
            break;
        node->arguments_size = (uint32_t)row->arguments_size;
        if (node->ends_part)
            break;
    }
    return true;
}

// A site may span calls that cannot throw, for which the CFI does not keep the size of the pushed
// arguments up to date. Its last call can throw, so that one stands for the rest.
static uint32_t thrower_in(const struct graph *graph, const struct lsda_site *site) {
    uint32_t first = node_over(graph, site->start), last = node_over(graph, site->end - 1);
    if (first == NO_NODE || last == NO_NODE)
        return NO_NODE;
    for (uint32_t i = last + 1; i-- > first;)
        if (graph->nodes.items[i].instruction.flow == FLOW_CALL)
            return i;
    return last;
}

static void link_landing_pads(struct builder *builder, const struct part *part) {
    struct graph *graph = builder->graph;
    if (!part->extent.has_fde || !part->extent.fde.lsda)
        return;
    struct lsda_reader reader = lsda_open(builder->program->image, &part->extent.fde);
    struct lsda_site site;
    // Sites come in order and do not overlap, which bounds the work.
    for (uint64_t done = part->extent.start; lsda_next(&reader, &site); done = site.end) {
        if (site.start < done || site.end > part->extent.end || site.end < site.start)
            break;
        uint32_t pad = add_label(builder, site.landing_pad), thrower = thrower_in(graph, &site);
        if (thrower != NO_NODE && site.start < site.end)
            graph->nodes.items[thrower].landing_pad = pad;
    }
    builder->failed |=
        reader.sites.failed || !cfi_each_row(&part->extent.fde, note_arguments, graph);
}

static void add_case(struct graph *graph, uint32_t index) {
    graph->nodes.items[index].is_label = graph->nodes.items[index].is_case = true;
}

// Nothing gives a table's length, so it is read for as long as its entries are instructions of
// this function. An entry too many adds a false edge, which can cost an answer but not change it.
static void read_table(struct builder *builder, struct jump_table *table, uint64_t size,
                       bool is_relative) {
    struct graph *graph = builder->graph;
    const struct image *image = builder->program->image;
    struct cursor cursor =
        cursor_at(bytes_slice(image_bytes_at(image, table->address), 0, size), 0);
    table->first = graph->cases.count;
    while (cursor.offset < CASES_MAX * 4 && graph->cases.count < CASES_MAX) {
        uint64_t address = is_relative ? table->address + (uint64_t)cursor_signed(&cursor, 4)
                                       : cursor_unsigned(&cursor, image->arch->word_size);
        if (cursor.failed)
            break;
        follow(builder, address, false);
        uint32_t index = node_at(graph, address);
        if (index != NO_NODE) {
            add_case(graph, index);
            vec_push(&graph->cases, index);
        } else if (part_at(graph, address) || !part_at(graph, address - 1)) {
            break; // a case that cannot happen may point just past the code
        }
    }
    table->count = graph->cases.count - table->first;
}

static int by_address(const void *a, const void *b) {
    return COMPARE(((const struct jump_table *)a)->address,
                   ((const struct jump_table *)b)->address);
}

static bool has_computed_jump(const struct graph *graph) {
    vec_each (node, &graph->nodes)
        if (node->instruction.flow == FLOW_JUMP && !node->instruction.target &&
            !instruction_uses_slot(&node->instruction))
            return true;
    return false;
}

// Any address that the function mentions may be a table, which then ends before the next one.
static void find_tables(struct builder *builder) {
    struct graph *graph = builder->graph;
    vec_each (node, &graph->nodes) {
        const struct instruction *instruction = &node->instruction;
        bool is_address =
            instruction->effect == EFFECT_CONSTANT ||
            (instruction->effect == EFFECT_LOOKUP && instruction->from == NO_REGISTER);
        if (is_address && image_segment_at(builder->program->image, (uint64_t)instruction->value))
            vec_push(&graph->tables, {(uint64_t)instruction->value});
    }
    vec_sort(&graph->tables, by_address);
    vec_each (table, &graph->tables) {
        uint64_t size =
            table == vec_last(&graph->tables) ? UINT64_MAX : table[1].address - table->address;
        read_table(builder, table, size, true);
        if (!table->count)
            read_table(builder, table, size, false);
    }
}

static void link_parts(struct builder *builder, size_t *done) {
    for (; *done < builder->graph->part_count && !builder->failed; ++*done) {
        link_jumps(builder, &builder->graph->parts[*done]);
        link_landing_pads(builder, &builder->graph->parts[*done]);
    }
}

bool graph_build(struct graph *graph, const struct program *program, const struct extent *extent) {
    *graph = (struct graph){0};
    struct builder builder = {graph, program};
    size_t done = 0;
    add_part(&builder, extent);
    link_parts(&builder, &done);
    if (!builder.failed && has_computed_jump(graph)) {
        find_tables(&builder);
        link_parts(&builder, &done);
    }
    return !builder.failed;
}

void graph_free(struct graph *graph) {
    vec_free(&graph->nodes);
    vec_free(&graph->tables);
    vec_free(&graph->cases);
}

const struct jump_table *graph_table_at(const struct graph *graph, uint64_t address) {
    size_t below = COUNT_UP_TO(graph->tables.items, graph->tables.count, address, address);
    const struct jump_table *table = below ? &graph->tables.items[below - 1] : NULL;
    return table && table->address == address && table->count ? table : NULL;
}
