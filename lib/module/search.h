// Looks for a file that a module names, in the places where such files are kept.
#pragma once

#include "module/module.h"

// Embed it in a struct that says what is wanted.
struct search {
    const struct module_origin *origin;
    // Takes what it needs from the file if that is the right one, or else says why it is not.
    bool (*accept)(struct search *search, int fd, struct error *why_not);
    struct error *problem; // tells of a file that was there and was refused, unless one is found
    bool is_found;
};

// Each does nothing once the file is found.
void search_path(struct search *search, enum path_scope scope, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Beside the module, in .debug there, and in the debug directories with and without its path.
void search_name(struct search *search, const char *name);
