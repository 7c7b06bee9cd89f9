// Turns C++ and Rust symbols into the names in their source.
#pragma once

#include "base/arena.h"

// The readable form of `symbol`, without any @VERSION. It is `symbol` itself, or lives in `arena`.
const char *demangle(struct arena *arena, const char *symbol);

// The same for Microsoft's decorated names, without the parameters. Templates and operators stay
// as they are.
const char *undecorate(struct arena *arena, const char *symbol);
