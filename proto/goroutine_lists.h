// Goroutines travel as one list for each of their members, which keeps a million of them small.
#pragma once

#include "base/arena.h"
#include "model/goroutine.h"
#include "proto/stackpeek.pb-c.h"

void goroutines_to_lists(const struct goroutine *goroutines, size_t count, struct arena *arena,
                         Stackpeek__V1__Goroutines *out);

// `index` is below `n_ids`. The caller checks the result's `traits`.
struct goroutine goroutine_from_lists(const Stackpeek__V1__Goroutines *in, size_t index);
