// The Go part of an executable, plugin or shared library: found with no help from symbols.
#pragma once

#include "go/table.h"

struct go_span {
    uint64_t start, end;
};

// Addresses are the file's own.
struct go_binary {
    struct go_data data;
    struct go_table table;
    char version[48]; // such as "go1.22.3"; empty if the file does not say
    bool is_too_new;  // newer than any known Go, though its function table passes the checks
    // From the runtime's `moduledata`; empty before Go 1.8.
    struct go_span variables, zeroed_variables; // those that hold pointers
    uint64_t types;
    struct bytes type_links;
};

// Looks only at section names and notes, so it costs a native file next to nothing.
bool go_is_in(const struct image *image);

// For an image that has Go in it, and outlives the result. NULL if the tables are damaged or new.
struct go_binary *go_binary_open(const struct image *image, struct error *error);
void go_binary_free(struct go_binary *binary);

// Explains that `part` of the binary makes no sense, blaming its version if that is unknown.
void go_binary_blame(const struct go_binary *binary, const char *part, struct error *error);
