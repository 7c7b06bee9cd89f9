// The table of functions in .pdata, and the unwind information that each points to.
#pragma once

#include "pe/file.h"

// A function, or a part of one that is chained to it.
struct pe_function {
    uint32_t start, end, unwind_info;
};

size_t pe_function_count(const struct pe_file *pe);
struct pe_function pe_function_numbered(const struct pe_file *pe, size_t number);
// The last entry that starts at or before `address`, which it need not cover. False if none does.
bool pe_function_before(const struct pe_file *pe, uint64_t address, struct pe_function *function);
// False for a leaf, which needs no entry.
bool pe_function_at(const struct pe_file *pe, uint64_t address, struct pe_function *function);

struct unwind_info {
    uint8_t version, prologue_size;
    uint8_t frame_register, frame_offset; // the offset counts 16 bytes
    struct bytes codes;
    bool is_chained;
    struct pe_function parent;
};

enum { CHAIN_LENGTH_MAX = 32 };

// False if it is damaged.
bool pe_unwind_info(const struct pe_file *pe, struct pe_function function,
                    struct unwind_info *info);
// Where the function that this entry is a part of starts.
uint32_t pe_function_entry(const struct pe_file *pe, struct pe_function function);
