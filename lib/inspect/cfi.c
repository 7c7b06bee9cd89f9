#include "inspect/cfi.h"

#include <inttypes.h>

#include "cfi/row.h"
#include "go/binary.h"
#include "symbolize/symbolize.h"

struct listing {
    struct buffer *out;
    const struct arch *arch;
};

static const char *register_name(const struct arch *arch, unsigned number) {
    return number < arch->register_count ? arch->register_names[number] : "?";
}

// Brackets stand for the word at an address.
static void write_rule(const struct listing *listing, const char *name,
                       const struct cfi_rule *rule) {
    static const char *const plain[] = {[RULE_UNDEFINED] = "undefined",
                                        [RULE_SAME_VALUE] = "same",
                                        [RULE_AT_EXPRESSION] = "[expression]",
                                        [RULE_EXPRESSION] = "expression"};
    if (rule->kind == RULE_UNSPECIFIED)
        return;
    buffer_format(listing->out, " %s=", name);
    if (rule->kind == RULE_AT_CFA_OFFSET)
        buffer_format(listing->out, "[cfa%+" PRId64 "]", rule->offset);
    else if (rule->kind == RULE_CFA_OFFSET || rule->kind == RULE_REGISTER)
        buffer_format(listing->out, "%s%+" PRId64,
                      rule->kind == RULE_REGISTER ? register_name(listing->arch, rule->base)
                                                  : "cfa",
                      rule->offset);
    else
        buffer_text(listing->out, plain[rule->kind]);
}

static bool write_row(void *context, const struct cfi_row *row) {
    const struct listing *listing = context;
    buffer_format(listing->out, "  0x%" PRIx64 "-0x%" PRIx64, row->start, row->end);
    write_rule(listing, "cfa", &row->cfa);
    for (unsigned i = 0; i < listing->arch->register_count; i++)
        write_rule(listing, i == row->return_register ? "ra" : register_name(listing->arch, i),
                   &row->registers[i]);
    buffer_text(listing->out, row->is_signal_frame ? " signal\n" : "\n");
    return true;
}

void inspect_row(struct buffer *out, const struct arch *arch, const struct cfi_row *row) {
    write_row(&(struct listing){out, arch}, row);
}

static bool is_go(const struct module *module, uint64_t address) {
    struct go_function function;
    return module->go && go_function_at(&module->go->table.code, address, &function) == GO_FOUND;
}

static void write_table(struct module *module, const struct module_origin *origin,
                        const struct cfi_table *table, const char *name,
                        struct inspection *inspection) {
    struct listing listing = {&inspection->output->text, module->image->arch};
    if (!table)
        return;
    buffer_format(listing.out, "%sCall frame information in %s\n", inspection->shown ? "\n" : "",
                  name);
    struct fde fde;
    enum cfi_record record;
    for (uint64_t offset = 0;
         (record = cfi_read_record(cfi_table_section(table), &offset, &fde)) != RECORD_END;) {
        if (record == RECORD_DAMAGED && inspect_begin_function(inspection, NULL, 0, 0))
            inspect_damage(inspection, "record");
        if (record != RECORD_FDE || fde.start == fde.end || is_go(module, fde.start))
            continue;
        struct source_frames frames = symbolize(module, origin, fde.start, false);
        if (inspect_begin_function(inspection, frames.count ? frames.items->function : NULL,
                                   fde.start, fde.end) &&
            !cfi_each_row(&fde, write_row, &listing))
            inspect_damage(inspection, "rows");
    }
}

void inspect_cfi(struct module *module, const struct module_origin *origin,
                 struct inspection *inspection) {
    write_table(module, origin, module->eh_frame, ".eh_frame", inspection);
    struct cfi_table *debug_frame = cfi_table_from_debug_frame(module->image);
    write_table(module, origin, debug_frame, ".debug_frame", inspection);
    cfi_table_free(debug_frame);
}
