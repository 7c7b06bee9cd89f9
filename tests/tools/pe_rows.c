// pe_rows FILE: for each relative address on standard input, prints the CFA's register and offset
// for a thread that was interrupted there; or "leaf" or "damaged".
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "module/module.h"
#include "pe/unwind.h"

int main(int count, char **arguments) {
    struct module *module = count == 2 ? module_open_pe(open(arguments[1], O_RDONLY), NULL) : NULL;
    if (!module)
        return 1;
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        struct cfi_row row;
        enum pe_row found = pe_row_at(module->pe, strtoull(line, NULL, 16), false, &row);
        if (found == PE_ROW_FOUND)
            printf("%s %" PRId64 "\n", arch_x86_64.register_names[row.cfa.base], row.cfa.offset);
        else
            puts(found == PE_ROW_LEAF ? "leaf 0" : "damaged 0");
    }
    module_free(module);
    return 0;
}
