#include "target/local_files.h"

#include <fcntl.h>

#include "target/regular_file.h"

static void open_path(struct target *target, enum path_scope scope, const char *path,
                      struct passed_fds *files) {
    if (scope == PATH_IN_TARGET)
        add_opened_file(files, open_regular_file(AT_FDCWD, path));
    else if (scope == PATH_IN_DEBUG_DIR)
        open_in_debug_dirs(&CONTAINER_OF(target, struct local_files, target)->debug_dirs, path,
                           files);
}

void local_files_init(struct local_files *files, struct text_list debug_dirs) {
    *files = (struct local_files){{.deadline = NO_DEADLINE, .open_path = open_path}, debug_dirs};
}
