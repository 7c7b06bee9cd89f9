// The two tables of `stackpeek top`, as lines of text that are not yet escaped.
#pragma once

#include "client/common/cli.h"
#include "report/profile/ranking.h"

struct top_table {
    bool shows_threads, only_running;
    enum rank_order order;
    size_t first, room; // the rows that are wanted
};

// Gives the heading and those rows, to be freed with text_list_free. `first` is lowered if there
// are too few.
struct text_list top_rows(const struct profile *profile, struct top_table *table);
