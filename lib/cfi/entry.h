// The records of .eh_frame and .debug_frame: CIEs, and the FDEs that refer to them.
#pragma once

#include "base/cursor.h"

struct cfi_section {
    struct bytes data;
    uint64_t address; // where `data` is loaded, for pc-relative pointers
    uint8_t word_size;
    bool is_debug_frame;
};

struct cie {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t pointer_encoding;
    uint8_t lsda_encoding; // DW_EH_PE_omit if its FDEs have no LSDA
    uint8_t segment_size;
    bool has_augmentation_data;
    bool is_signal_frame;
    struct cursor instructions; // over the section, up to the end of this record
};

struct fde {
    const struct cfi_section *section;
    struct cie cie;
    uint64_t offset;     // of this record in the section
    uint64_t start, end; // the code that it describes
    uint64_t lsda;       // the address of its exception table, or 0
    struct cursor instructions;
};

enum cfi_record { RECORD_FDE, RECORD_CIE, RECORD_DAMAGED, RECORD_END };

// Reads the record at `*offset` and moves that past it. `fde` is filled for RECORD_FDE.
enum cfi_record cfi_read_record(const struct cfi_section *section, uint64_t *offset,
                                struct fde *fde);

// The FDE whose record ends where that of `fde` starts. Records have no backward link, so this is
// a search that could be misled: the caller must confirm what it concludes.
bool cfi_previous_fde(const struct fde *fde, struct fde *previous);

// Reads a pointer in a DW_EH_PE encoding, with a cursor that runs over `section`.
uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding);
