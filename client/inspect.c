// stackpeek inspect: a file's functions, inline trees and unwind rules.
#include "client/cli.h"
#include "client/opened_file.h"
#include "report/inspect_cfi.h"
#include "report/inspect_go.h"

static void inspect_file(struct opened_file *file, struct inspection *inspection) {
    switch (file->kind) {
    case FILE_ELF:
        if (file->module->go)
            inspect_go_binary(file->module->go, inspection);
        inspect_cfi(file->module, &file->origin, inspection);
        break;
    case FILE_GO_OBJECTS:
        inspect_go_objects(file->go_objects, inspection);
        break;
    }
}

int command_inspect(int count, char **arguments) {
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    next_option(count, arguments, "", options);
    if (optind == count)
        usage_error("inspect needs a file");
    const char *path = arguments[optind++];
    struct opened_file file;
    if (!opened_file_open(&file, path, (struct text_list){0}))
        return EXIT_UNREADABLE;
    struct output output = standard_output();
    struct inspection inspection = {&output, {arguments + optind, (size_t)(count - optind)}};
    inspect_file(&file, &inspection);
    bool ok = finish_output(&output, "standard output");
    if (inspection.damaged)
        complain("%s: its tables are damaged in %zu places", path, inspection.damaged);
    bool is_missing = !inspection.shown && (inspection.wanted.count || file.module);
    if (is_missing)
        complain("%s: no function %s", path,
                 inspection.wanted.count ? "has such a name" : "has unwind rules");
    opened_file_close(&file);
    return ok && !is_missing ? 0 : EXIT_UNREADABLE;
}
