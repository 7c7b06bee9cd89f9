// A file named on the command line.
#pragma once

#include "go/object.h"
#include "module/module.h"
#include "target/local_files.h"

enum file_kind { FILE_ELF, FILE_GO_OBJECTS, FILE_PE, FILE_PDB };

// It may not move once opened.
struct opened_file {
    enum file_kind kind;
    struct bytes contents;
    struct module *module;         // for FILE_ELF and FILE_PE
    struct go_objects *go_objects; // for FILE_GO_OBJECTS
    struct pdb *pdb;               // for FILE_PDB
    struct module_origin origin;
    struct local_files files;
    struct source_frame_list frames; // the last answer
    struct arena arena;
};

// Complains if it fails.
bool opened_file_open(struct opened_file *file, const char *path, struct text_list debug_dirs);
// The frames last until the next call.
struct source_frames opened_file_symbolize(struct opened_file *file, uint64_t address,
                                           bool with_source);
// Also tells of any problem that its debug information had.
void opened_file_close(struct opened_file *file);
