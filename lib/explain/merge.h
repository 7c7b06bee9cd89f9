// Groups equal stacks across processes.
#pragma once

#include "model/snapshot.h"

// Fills an empty `merged` with one process for each name, whose stacks hold the threads of all the
// processes of that name. A Go process is not merged: the ids of goroutines would clash.
// It points into `snapshot`; free it first, with merged_free.
void merge_by_name(const struct snapshot *snapshot, struct snapshot *merged);
void merged_free(struct snapshot *merged);
