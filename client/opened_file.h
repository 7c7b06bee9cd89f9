// A file named on the command line, as a module.
#pragma once

#include "module/module.h"
#include "target/local_files.h"

// It may not move once opened.
struct opened_file {
    struct module *module;
    struct module_origin origin;
    struct local_files files;
};

// Complains if it fails.
bool opened_file_open(struct opened_file *file, const char *path, struct text_list debug_dirs);
// Also tells of any problem that its debug information had.
void opened_file_close(struct opened_file *file);
