// Compares the analysis of a file's code with the file's own CFI, and prints the counts as JSON.
//
//   frame_sizes MODE calls|instructions FILE [STRIDE]
//
// It checks every STRIDE'th function. MODE says what the analysis may know: `marked` has the FDEs'
// extents and the symbols, `hidden` has neither, and `forward` may not even guess at entries. Wrong
// answers go to standard error, and with VERBOSE set so do the missing ones.
//
// The mode `rows` instead prints the CFA rule for each address on standard input.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "code/analysis.h"
#include "code/forward.h"

struct check {
    struct program program;
    struct code_analysis *analysis, *marked;
    struct entries entries;
    struct returns returns;
    bool is_forward, is_every_instruction, is_verbose;
    uint64_t next; // the first instruction not yet checked
    bool is_first_in_function;
    size_t sites, answered, wrong, frame_pointer_sites, frame_pointer_answered;
    VEC(int64_t) times; // of the first question about each function
};

static bool ask(struct check *check, uint64_t pc, bool is_return_address, struct cfi_row *row) {
    int64_t start = clock_now();
    *row =
        (struct cfi_row){.return_register = check->program.arch->link ?: check->program.arch->pc};
    check->returns.budget = 65536;
    bool is_answered =
        check->is_forward
            ? forward_find_row(&check->program, &check->returns, pc, is_return_address, row)
            : code_find_row(check->analysis, pc, is_return_address, row);
    if (check->is_first_in_function)
        vec_push(&check->times, clock_now() - start);
    check->is_first_in_function = false;
    return is_answered;
}

static bool same_rule(const struct cfi_rule *a, const struct cfi_rule *b) {
    return a->kind == b->kind && a->base == b->base && a->offset == b->offset;
}

// At a call the CFI is exact about saved registers. Elsewhere it may lag behind pushes and pops.
static bool registers_agree(const struct arch *arch, const struct cfi_row *truth,
                            const struct cfi_row *row) {
    for (unsigned number = 0; number < arch->register_count; number++) {
        const struct cfi_rule *expected = &truth->registers[number],
                              *rule = &row->registers[number];
        if (rule->kind == RULE_AT_CFA_OFFSET && expected->kind == RULE_AT_CFA_OFFSET &&
            !same_rule(rule, expected))
            return false;
        if (number == truth->return_register && expected->kind == RULE_AT_CFA_OFFSET &&
            rule->kind == RULE_SAME_VALUE)
            return false;
    }
    return row->registers[row->return_register].kind != RULE_UNDEFINED;
}

static void report(struct check *check, uint64_t pc, const struct cfi_row *truth,
                   const struct cfi_row *row) {
    const char *const *names = check->program.arch->register_names;
    check->wrong++;
    fprintf(stderr, "wrong at %#" PRIx64 ": %s+%" PRId64 ", but the CFI has %s+%" PRId64 "\n", pc,
            names[row->cfa.base], row->cfa.offset, names[truth->cfa.base], truth->cfa.offset);
}

static void check_site(struct check *check, uint64_t pc, bool is_return_address,
                       const struct cfi_row *truth) {
    const struct arch *arch = check->program.arch;
    struct cfi_row row;
    bool is_answered = ask(check, pc, is_return_address, &row);
    if (truth->cfa.base == arch->sp) {
        check->sites++;
        check->answered += is_answered;
        if (!is_answered && check->is_verbose)
            fprintf(stderr, "unknown at %#" PRIx64 "\n", pc);
    } else {
        int64_t offset;
        check->frame_pointer_sites++;
        bool has_offset = code_frame_pointer_offset(check->marked, pc, is_return_address, &offset);
        check->frame_pointer_answered += has_offset && is_answered;
        // What the function's true extent gives stands in for CFI that is based on sp.
        if (has_offset && is_answered && row.cfa.kind == RULE_REGISTER &&
            row.cfa.base == arch->sp && row.cfa.offset != offset + truth->cfa.offset)
            report(check, pc, truth, &row);
    }
    // Rules with different bases may both be right.
    if (is_answered && ((row.cfa.kind == RULE_REGISTER && row.cfa.base == truth->cfa.base &&
                         row.cfa.offset != truth->cfa.offset) ||
                        (is_return_address && !registers_agree(arch, truth, &row))))
        report(check, pc, truth, &row);
}

static bool check_row(void *context, const struct cfi_row *truth) {
    struct check *check = context;
    const struct arch *arch = check->program.arch;
    uint8_t return_kind = truth->registers[truth->return_register].kind;
    bool is_plain =
        truth->cfa.kind == RULE_REGISTER &&
        (truth->cfa.base == arch->sp || truth->cfa.base == arch->fp) &&
        (return_kind == RULE_AT_CFA_OFFSET || (arch->link && return_kind == RULE_UNSPECIFIED));
    while (check->next < truth->end && image_bytes_at(check->program.image, check->next).size) {
        struct instruction at = program_decode(&check->program, check->next);
        check->next = instruction_end(&at);
        if (is_plain && check->is_every_instruction && at.effect != EFFECT_PADDING)
            check_site(check, at.address, false, truth);
        else if (is_plain && at.flow == FLOW_CALL)
            check_site(check, check->next, true, truth);
    }
    return true;
}

static int by_time(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void check_file(struct check *check, size_t stride) {
    const struct cfi_section *section = cfi_table_section(check->program.eh_frame);
    struct fde fde;
    enum cfi_record record;
    for (uint64_t offset = 0, count = 0;
         (record = cfi_read_record(section, &offset, &fde)) != RECORD_END;)
        if (record == RECORD_FDE && count++ % stride == 0) {
            check->next = fde.start;
            check->is_first_in_function = true;
            cfi_each_row(&fde, check_row, check);
        }
    vec_sort(&check->times, by_time);
    size_t count = check->times.count;
    printf("{\"sites\": %zu, \"answered\": %zu, \"wrong\": %zu, \"frame_pointer_sites\": %zu, "
           "\"frame_pointer_answered\": %zu, \"median_ns\": %" PRId64 ", \"p99_ns\": %" PRId64
           "}\n",
           check->sites, check->answered, check->wrong, check->frame_pointer_sites,
           check->frame_pointer_answered, count ? check->times.items[count / 2] : 0,
           count ? check->times.items[count * 99 / 100] : 0);
    vec_free(&check->times);
}

static void print_rows(struct check *check) {
    const struct arch *arch = check->program.arch;
    struct cfi_row row;
    for (uint64_t pc; scanf("%" SCNx64, &pc) == 1;)
        if (!code_find_row(check->analysis, pc, !check->is_every_instruction, &row))
            puts("unknown");
        else if (row.registers[row.return_register].kind == RULE_UNDEFINED)
            puts("outermost");
        else if (row.is_signal_frame)
            puts("signal");
        else
            printf("%s+%" PRId64 "\n", arch->register_names[row.cfa.base], row.cfa.offset);
}

int main(int count, char **arguments) {
    if (count < 4) {
        fputs("frame_sizes: see the top of its source for the usage\n", stderr);
        return 2;
    }
    struct error error;
    const char *mode = arguments[1], *path = arguments[3];
    bool prints_rows = strcmp(mode, "rows") == 0;
    struct image *image = image_open(open(path, O_RDONLY), &error);
    struct cfi_table *eh_frame = image ? cfi_table_from_eh_frame(image) : NULL;
    const struct instruction_set *set = image ? instruction_set_of(image->arch) : NULL;
    if (!set || (!eh_frame && !prints_rows) || !set->load()) {
        fprintf(stderr, "frame_sizes: cannot load %s, its CFI or Zydis\n", path);
        return 1;
    }
    bool is_marked = prints_rows || strcmp(mode, "marked") == 0;
    struct symbol_table *symbols = is_marked ? symbol_table_new(image, 0) : NULL;
    struct check check = {.program = {image, image->arch, set, eh_frame},
                          .analysis =
                              code_analysis_new(image, is_marked ? eh_frame : NULL, symbols),
                          .marked = code_analysis_new(image, eh_frame, symbols),
                          .entries.program = &check.program,
                          .returns.entries = &check.entries,
                          .is_forward = strcmp(mode, "forward") == 0,
                          .is_every_instruction = strcmp(arguments[2], "instructions") == 0,
                          .is_verbose = getenv("VERBOSE")};
    if (prints_rows)
        print_rows(&check);
    else
        check_file(&check, count > 4 ? MAX(strtoul(arguments[4], NULL, 10), 1) : 1);
    returns_free(&check.returns);
    entries_free(&check.entries);
    code_analysis_free(check.analysis);
    code_analysis_free(check.marked);
    symbol_table_free(symbols);
    cfi_table_free(eh_frame);
    image_free(image);
    return 0;
}
