// The arguments and locals of a function, and the members and elements of each.
#pragma once

#include "dwarf/values/location.h"

struct value {
    const char *name; // NULL for an element, and for what a pointer leads to
    Dwarf_Die type;
    uint32_t dimension;           // how many of an array type's have been indexed
    uint8_t bit_offset, bit_size; // of a bit field
    struct whereabouts where;
};

struct variable {
    Dwarf_Die die;
    bool is_argument;
};

struct variable_list {
    struct variable *items;
    size_t count, capacity;
};

// Appends those of a function or an inlined call that are in scope at `address`, outer ones first.
void scope_variables(Dwarf_Die *scope, uint64_t address, struct variable_list *list);
void variable_value(const struct dwarf_frame *frame, Dwarf_Die *variable, struct value *value);

// Its members or elements. A pointer has those of the struct that it leads to, or else that one
// value.
uint64_t value_child_count(const struct dwarf_frame *frame, const struct value *value);
// False if there is none. `child` may be `value`.
bool value_child(const struct dwarf_frame *frame, const struct value *value, uint64_t index,
                 struct value *child);
bool value_member(const struct dwarf_frame *frame, const struct value *value, const char *name,
                  struct value *member);

enum value_kind { KIND_OTHER, KIND_NUMBER, KIND_POINTER, KIND_ARRAY, KIND_RECORD };

enum value_kind value_kind(const struct value *value);
// Of a number or a pointer of up to 16 bytes, without a sign's extension. `bits` gets its width.
enum value_status value_bits(const struct dwarf_frame *frame, const struct value *value,
                             unsigned __int128 *number, unsigned *bits);
