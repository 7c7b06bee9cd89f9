// A target with files and nothing else, for naming addresses in a file on this machine.
#pragma once

#include "target/target.h"

struct local_files {
    struct target target; // only `open_path` works
    struct text_list debug_dirs;
};

void local_files_init(struct local_files *files, struct text_list debug_dirs);
