// stackpeek inspect: a file's functions, inline trees and unwind rules.
#include "client/common/cli.h"
#include "client/files/opened_file.h"
#include "inspect/cfi.h"
#include "inspect/go.h"
#include "inspect/windows.h"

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
    case FILE_PE:
        inspect_pe(file->module, &file->origin, inspection);
        break;
    case FILE_PDB:
        inspect_pdb(file->pdb, inspection);
        break;
    }
}

int command_inspect(int count, char **arguments) {
    static const struct option options[] = {
        {"debug-dir", required_argument, NULL, 256}, {"help", no_argument, NULL, 'h'}, {0}};
    struct text_list debug_dirs = {0};
    while (next_option(count, arguments, "", options) != -1)
        add_debug_dir(&debug_dirs, optarg);
    if (optind == count)
        usage_error("inspect needs a file");
    const char *path = arguments[optind++];
    struct opened_file file;
    if (!opened_file_open(&file, path, debug_dirs)) {
        text_list_free(&debug_dirs);
        return EXIT_UNREADABLE;
    }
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
    text_list_free(&debug_dirs);
    return ok && !is_missing ? 0 : EXIT_UNREADABLE;
}
