// cfi_rows FILE: prints each row of each FDE of .eh_frame, with its rules in readelf's notation.
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "cfi/row.h"
#include "cfi/table.h"

static void print_rule(const struct cfi_rule *rule) {
    static const char *const plain[] = {
        [RULE_SAME_VALUE] = "s", [RULE_AT_EXPRESSION] = "exp", [RULE_EXPRESSION] = "vexp"};
    if (rule->kind == RULE_AT_CFA_OFFSET || rule->kind == RULE_CFA_OFFSET)
        printf("%c%+" PRId64, rule->kind == RULE_CFA_OFFSET ? 'v' : 'c', rule->offset);
    else if (rule->kind == RULE_REGISTER)
        printf("r%u", rule->base);
    else
        fputs(plain[rule->kind], stdout);
}

static bool print_row(void *context, const struct cfi_row *row) {
    const struct arch *arch = context;
    printf("%" PRIx64, row->start);
    if (row->cfa.kind == RULE_REGISTER)
        printf(" CFA=%s%+" PRId64, arch->register_names[row->cfa.base], row->cfa.offset);
    else
        printf(" CFA=exp");
    for (unsigned i = 0; i < arch->register_count; i++)
        if (row->registers[i].kind > RULE_UNDEFINED) {
            printf(" %s=", i == row->return_register ? "ra" : arch->register_names[i]);
            print_rule(&row->registers[i]);
        }
    return putchar('\n') != EOF;
}

int main(int count, char **arguments) {
    struct image *image = count == 2 ? image_open(open(arguments[1], O_RDONLY), NULL) : NULL;
    struct cfi_table *table = image ? cfi_table_from_eh_frame(image) : NULL;
    if (!table)
        return 1;
    struct fde fde, found;
    uint64_t offset = 0;
    enum cfi_record record;
    bool ok = true;
    while (ok && (record = cfi_read_record(cfi_table_section(table), &offset, &fde)) != RECORD_END)
        if (record == RECORD_FDE && fde.start < fde.end) {
            printf("FDE %" PRIx64 " %" PRIx64 "\n", fde.start, fde.end);
            ok = cfi_each_row(&fde, print_row, (void *)image->arch) &&
                 cfi_table_find(table, fde.end - 1, &found) && found.start == fde.start;
        }
    cfi_table_free(table);
    image_free(image);
    return !ok;
}
