#include "module/search.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static void consider(struct search *search, int fd, const char *path) {
    struct error why_not = {0};
    search->is_found = search->accept(search, fd, &why_not);
    if (search->is_found)
        *search->problem = (struct error){0};
    else
        error_set(search->problem, ERROR_OTHER, "ignored the debug file %s: %s", path,
                  why_not.message);
}

void search_path(struct search *search, enum path_scope scope, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (search->is_found || length < 0 || length >= PATH_MAX)
        return;
    struct passed_fds files = {0};
    struct target *target = search->origin->target;
    target->open_path(target, scope, path, &files);
    for (size_t i = 0; i < files.count; i++) {
        if (!search->is_found)
            consider(search, files.fds[i], path);
        close_fd(&files.fds[i]);
    }
}

void search_name(struct search *search, const char *name) {
    const char *path = search->origin->path;
    int length = (int)(path_base(path) - path); // of the directory, with its slash
    if (*path == '/') {
        // A debug file may have the same name as the module, elsewhere.
        if (strcmp(name, path + length) != 0)
            search_path(search, PATH_IN_TARGET, "%.*s%s", length, path, name);
        search_path(search, PATH_IN_TARGET, "%.*s.debug/%s", length, path, name);
        if (length > 1)
            search_path(search, PATH_IN_DEBUG_DIR, "%.*s%s", length - 1, path + 1, name);
    }
    search_path(search, PATH_IN_DEBUG_DIR, "%s", name);
}
