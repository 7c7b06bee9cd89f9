// Types, as far as showing a value needs them.
#pragma once

#include "base/buffer.h"
#include "dwarf/reader.h"

// Runs with `die` as each child of `parent` in turn.
#define die_each_child(die, parent)                                                        \
    for (Dwarf_Die die, *more_##die = dwarf_child(parent, &die) ? NULL : &die; more_##die; \
         more_##die = dwarf_siblingof(&die, &die) ? NULL : &die)

// A DIE whose `addr` is NULL stands for void, or for a type that cannot be read.
Dwarf_Die type_of(Dwarf_Die *die);
// Without typedefs and qualifiers.
Dwarf_Die type_plain(Dwarf_Die type);
// 0 for void.
int type_tag(Dwarf_Die *type);
bool type_is_character(Dwarf_Die type);

// Appends the name as C writes it, though with a declarator's parts in plain order.
void type_name(Dwarf_Die type, struct buffer *out);
