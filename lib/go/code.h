// Go functions and what was inlined into them, whether they are linked or in an object file.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "model/frame.h"

enum { GO_FLAG_TOP_FRAME = 1, GO_FLAG_WRITES_SP = 2, GO_FLAG_ASSEMBLY = 4 };

struct go_function {
    const char *name;
    uint64_t entry, size; // the size may include padding
    uint32_t start_line;  // 0 where it is not recorded
    int32_t arguments;    // bytes; negative if unknown
    uint8_t id, flags;    // the runtime's funcID, and GO_FLAG_*
    uint8_t quantum;      // the bytes of code that one step in a pc-value table stands for
    struct bytes frame_sizes, files, lines, calls; // pc-value tables
    struct bytes tree;                             // the inlined calls that `calls` indexes
    uint32_t unit;                                 // what `files` indexes
};

// A call that was inlined.
struct go_call {
    const char *name;
    uint32_t start_line;
    uint8_t id;
    // The call's place is that of the instruction at this offset in the function...
    bool has_parent_pc;
    uint32_t parent_pc;
    // ...or else these give it.
    int32_t parent, file, line;
};

struct go_code {
    size_t count;     // of functions, which are in order of address
    uint8_t wrappers; // enum go_wrapper_mark
    uint64_t (*entry)(const struct go_code *code, size_t index);
    // These fail if the record is damaged or absent.
    bool (*function)(const struct go_code *code, size_t index, struct go_function *function);
    bool (*call)(const struct go_code *code, const struct go_function *function, uint32_t index,
                 struct go_call *call);
    const char *(*file)(const struct go_code *code, const struct go_function *function,
                        uint32_t index);
};

enum go_found { GO_NOT_FOUND, GO_FOUND, GO_DAMAGED };

// C functions that Go's linker placed among its own are not found.
enum go_found go_function_at(const struct go_code *code, uint64_t address,
                             struct go_function *function);
bool go_function_named(const struct go_code *code, const char *name, struct go_function *function);

// The value of one of the function's pc-value tables at `offset`.
bool go_function_value(const struct go_function *function, struct bytes table, uint64_t offset,
                       int32_t *value);
// Whether the toolchain wrote the function, to adapt a receiver or a calling convention.
bool go_function_is_generated(const struct go_code *code, const struct go_function *function);

// An instruction's line, and the inlined call that it is part of: an index, or -1 for none.
struct go_place {
    const char *file; // NULL if it is unknown
    uint32_t line;
    int32_t call;
};

struct go_place go_place_at(const struct go_code *code, const struct go_function *function,
                            uint64_t offset);
// Where `call` is made.
struct go_place go_place_of_call(const struct go_code *code, const struct go_function *function,
                                 const struct go_call *call);

// Appends the frames that `address` stands for, with type arguments shortened to [...] as Go prints
// them. Their text lasts as long as both `code` and `arena`. False if no function is there.
bool go_frames_at(const struct go_code *code, uint64_t address, struct arena *arena,
                  struct source_frame_list *frames);
