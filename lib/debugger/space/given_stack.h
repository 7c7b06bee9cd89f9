// Walks a stack whose registers the caller has read.
#pragma once

#include "snapshot/stacks/view.h"

// Catches up with the target's mappings and generated code.
bool survey_anew(struct process_view *view, struct error *error);

// With `memory` NULL, the target's is read as it is now. A live target is surveyed again if the
// walk suggests that its mappings have changed.
bool walk_given_stack(struct process_view *view, const struct registers *registers,
                      struct memory *memory, struct walk *walk, struct error *error);
