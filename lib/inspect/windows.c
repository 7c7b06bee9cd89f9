#include "inspect/windows.h"

#include <inttypes.h>

#include "base/escape.h"
#include "inspect/cfi.h"
#include "pdb/pdb.h"
#include "pe/unwind.h"
#include "symbolize/symbolize.h"

enum { INDENT_MAX = 32 };

struct pending_call {
    uint32_t scope, depth;
    size_t first_piece, end_piece;
};

struct listing {
    struct pdb *pdb;
    struct compiland *compiland;
    struct buffer *out;
    VEC(struct pending_call) pending; // still to be listed, the next one last
};

static void write_line(const struct listing *listing, struct source_line line) {
    const char *file =
        subsections_file(&listing->compiland->subsections, &listing->pdb->index, line.file);
    escape_for_terminal(listing->out, file ?: "??");
    buffer_format(listing->out, ":%u\n", line.line);
}

// The pieces of a scope's calls were stored call by call.
static void add_calls(struct listing *listing, const struct pdb_scope *scope, uint32_t depth) {
    const struct pdb_piece *pieces = listing->compiland->pieces.items;
    size_t end = (size_t)scope->first_piece + scope->piece_count;
    for (uint32_t call = scope->first_call + scope->call_count; call-- > scope->first_call;) {
        size_t first = end;
        while (first > scope->first_piece && pieces[first - 1].scope == call)
            first--;
        vec_push(&listing->pending, {call, depth, first, end});
        end = first;
    }
}

static void write_call(struct listing *listing, struct pending_call call) {
    const struct pdb_scope *scope = pdb_scope(listing->pdb, listing->compiland, call.scope);
    int indent = 2 * (int)MIN(call.depth, INDENT_MAX);
    buffer_format(listing->out, "  inline %*s", indent, "");
    escape_for_terminal(listing->out, scope->name ?: "??");
    buffer_char(listing->out, '\n');
    for (size_t i = call.first_piece; i < call.end_piece; i++) {
        const struct pdb_piece *piece = &listing->compiland->pieces.items[i];
        buffer_format(listing->out, "  code   %*s  0x%" PRIx64 "-0x%" PRIx64 " ", indent, "",
                      scope->start + piece->start, scope->start + piece->end);
        write_line(listing, piece->line);
    }
    add_calls(listing, scope, call.depth + 1);
}

static void write_functions(struct listing *listing, const char *module,
                            struct inspection *inspection) {
    struct compiland *compiland = listing->compiland;
    vec_each (function, &compiland->functions) {
        const struct pdb_scope *scope = &compiland->scopes.items[function->owner];
        if (!inspect_begin_function(inspection, scope->name, function->start, function->end))
            continue;
        buffer_text(listing->out, "  module ");
        escape_for_terminal(listing->out, module);
        buffer_text(listing->out, "\n  starts at ");
        write_line(listing, subsections_line(&compiland->subsections, function->start));
        if (function->start == scope->start)
            add_calls(listing, pdb_scope(listing->pdb, compiland, function->owner), 0);
        while (listing->pending.count)
            write_call(listing, listing->pending.items[--listing->pending.count]);
    }
}

void inspect_pdb(struct pdb *pdb, struct inspection *inspection) {
    struct listing listing = {pdb, .out = &inspection->output->text};
    char guid[PDB_GUID_TEXT_SIZE];
    pdb_guid_text(pdb->index.guid, guid);
    buffer_format(listing.out, "PDB with GUID %s, age %u, and %zu modules\n", guid, pdb->index.age,
                  pdb->index.compilands.count);
    bool has_functions = false;
    for (size_t i = 0; i < pdb->index.compilands.count; i++) {
        listing.compiland = pdb_compiland(pdb, i);
        write_functions(&listing, pdb->index.compilands.items[i].name, inspection);
        has_functions |= listing.compiland->functions.count > 0;
        if (listing.compiland->is_damaged)
            inspect_damage(inspection, "module's records");
    }
    vec_free(&listing.pending);
    // A stripped PDB has these alone.
    for (size_t i = 0; !has_functions && i < pdb_public_count(&pdb->index); i++) {
        struct public_symbol symbol = pdb_public(&pdb->index, i);
        const struct code_range *code = code_ranges_find(&pdb->index.contributions, symbol.address);
        uint64_t next = pdb_public(&pdb->index, i + 1).address;
        if (code)
            inspect_begin_function(inspection, symbol.name, symbol.address,
                                   next > symbol.address ? MIN(next, code->end) : code->end);
    }
}

static bool has_same_rules(const struct cfi_row *a, const struct cfi_row *b) {
    bool is_same = a->cfa.base == b->cfa.base && a->cfa.offset == b->cfa.offset;
    for (size_t i = 0; i < REGISTER_MAX; i++)
        is_same &= a->registers[i].kind == b->registers[i].kind &&
                   a->registers[i].offset == b->registers[i].offset;
    return is_same;
}

// The rows of the prologue and the body. Those of an epilogue depend on where instructions start.
static bool write_rows(const struct pe_file *pe, struct pe_function function, struct buffer *out) {
    struct unwind_info info;
    struct cfi_row row, next;
    if (!pe_unwind_info(pe, function, &info) ||
        !pe_prologue_row(pe, function, function.start, &row))
        return false;
    row.start = function.start;
    uint64_t body = (uint64_t)function.start + info.prologue_size;
    for (uint64_t pc = row.start + 1; pc <= body && pc < function.end; pc++)
        if (pe_prologue_row(pe, function, pc, &next) && !has_same_rules(&row, &next)) {
            row.end = next.start = pc;
            inspect_row(out, pe->image->arch, &row);
            row = next;
        }
    row.end = function.end;
    inspect_row(out, pe->image->arch, &row);
    return true;
}

void inspect_pe(struct module *module, const struct module_origin *origin,
                struct inspection *inspection) {
    const struct pe_file *pe = module->pe;
    struct buffer *out = &inspection->output->text;
    if (module_pdb(module, origin))
        inspect_pdb(module->pdb, inspection);
    if (pe_function_count(pe))
        buffer_format(out, "%sUnwind information in .pdata\n", module->pdb ? "\n" : "");
    for (size_t i = 0; i < pe_function_count(pe); i++) {
        struct pe_function function = pe_function_numbered(pe, i);
        struct source_frames frames = symbolize(module, origin, function.start, false);
        if (inspect_begin_function(inspection, frames.count ? frames.items->function : NULL,
                                   function.start, function.end) &&
            !write_rows(pe, function, out))
            inspect_damage(inspection, "unwind codes");
    }
}
