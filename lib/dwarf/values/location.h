// Where a variable is at one instruction, by its DWARF location.
#pragma once

#include "dwarf/functions.h"
#include "model/memory.h"
#include "model/registers.h"

// The numbers are those of the wire's Variable.Status.
enum value_status {
    VALUE_KNOWN,
    VALUE_OPTIMIZED_OUT, // the program no longer holds it
    VALUE_NOT_CAPTURED,  // it is in a register or in memory that the snapshot lacks
    VALUE_UNSUPPORTED,
};

// A physical frame, as locations see it.
struct dwarf_frame {
    const struct arch *arch;
    const struct registers *registers;
    struct memory *memory;
    uint64_t cfa;               // 0 if unknown
    uint64_t address, bias;     // the address to look up, in the file
    uint64_t list_base;         // as in function_table
    Dwarf_Die function;         // the outermost scope
    bool is_in_call;            // so that the callee may have overwritten some registers
    bool is_gone;               // it made a tail call, and `registers` are its caller's
    bool is_clone;              // a copy that the compiler made, as "f.part.0"
    struct dwarf_frame *caller; // NULL unless a call made this frame, and has DWARF
};

enum { HELD_SIZE_MAX = 256 };

// In memory, or put together from registers and constants.
struct whereabouts {
    bool is_in_memory;
    uint64_t address;
    uint8_t bytes[HELD_SIZE_MAX];
    uint8_t statuses[HELD_SIZE_MAX]; // enum value_status, for each byte
};

void locate_variable(const struct dwarf_frame *frame, Dwarf_Die *variable, struct whereabouts *out);
void whereabouts_set_missing(struct whereabouts *where, enum value_status status);
// Moves the start further into the object.
void whereabouts_skip(struct whereabouts *where, uint64_t offset);
enum value_status whereabouts_read(const struct dwarf_frame *frame, const struct whereabouts *where,
                                   void *out, size_t size);

// Of an attribute that is a constant, an expression or a variable, as an array's bound may be.
enum value_status attribute_value(const struct dwarf_frame *frame, Dwarf_Attribute *attribute,
                                  uint64_t *value);
