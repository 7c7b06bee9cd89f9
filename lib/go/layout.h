// How Go's versions differ, as far as a reader of their tables can tell. Everything that type
// descriptors describe, such as the runtime's own structures, is read from those instead.
#pragma once

#include "base/util.h"

enum { GO_NEWEST_KNOWN = 26 };

// In each record below a member is the offset of a field, and this means that there is none.
enum { GO_ABSENT = 0xff };

// The table's header, in words after its first 8 bytes. The first format has one pool, at the
// start, for everything.
struct go_header_layout {
    uint8_t names, units, files, pc_tables, functions;
};

// A function's record, in bytes after its entry. Its pc tables and then its data follow.
struct go_function_layout {
    uint8_t size;
    bool has_addresses; // entries and data are words, not 4-byte offsets
    uint8_t unit, start_line, id, flags;
    uint8_t data_count;
    uint8_t inline_table, inline_data; // which pc table and which datum describe inlined calls
};

// An inlined call's record, in bytes.
struct go_call_layout {
    uint8_t size; // 0 before there were any
    uint8_t name, id, parent_pc, start_line;
    uint8_t parent, file, line; // only where `parent_pc` is absent
};

// The runtime's `moduledata`, in words.
struct go_module_layout {
    uint8_t text; // followed by the limits of the code and of four kinds of data
    uint8_t types, function_data;
    uint8_t text_sections; // a slice, followed by the slice of type links
};

// The assembly between Go and C on x86-64. Offsets are from the function's sp.
struct go_cgo_layout {
    const char *callback; // the function that moves a call from C to the goroutine's stack
    uint8_t rbx, r12;     // where crosscall2 saves them; r13 to r15 follow r12
    uint8_t depth; // where asmcgocall keeps its depth in the goroutine's stack; its g follows
};

enum go_wrapper_mark { GO_WRAPPERS_UNMARKED, GO_WRAPPERS_BY_FILE, GO_WRAPPERS_BY_ID };

struct go_layout {
    uint8_t since; // the N of Go 1.N
    uint32_t magic;
    // Before 1.13 a file does not state its version, but each runtime has a function that is new.
    const char *marker;
    struct go_header_layout header;
    struct go_function_layout function;
    struct go_call_layout call;
    struct go_module_layout module;
    struct go_cgo_layout cgo;
    uint8_t wrappers;         // enum go_wrapper_mark
    bool has_short_names;     // a name's length in a type is a varint, not two big-endian bytes
    uint8_t field_shift;      // how far left a field's offset is shifted
    uint8_t label_map_filled; // the least hash of a used cell; 0 if labels are a list, not a map
    bool reruns_deferreturn;  // a deferred function returns to the start of a call, not its end
};

// The layouts from the newest to the oldest; NULL after the last.
const struct go_layout *go_layout_at(size_t index);

// An object file, as the compiler writes it.
struct go_object_layout {
    const char *magic;
    uint8_t names_block; // which block names the symbols of other packages
    bool has_flags, has_start_line;
    bool has_table_lists; // FuncInfo lists pc tables and data before its files
};

// `magic` is the 7 characters after the object's zero byte. NULL if it is unknown.
const struct go_object_layout *go_object_layout_of(const char *magic);
