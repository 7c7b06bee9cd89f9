// The second engine: libunwind-ptrace walks a stopped thread. It is loaded on demand, because it
// exports the _Unwind_* functions and would take over exceptions in a program that links it.
#pragma once

#include "model/frame.h"
#include "target/live/threads/stack_copy.h"

// The room that one thread's frames may take in a store.
#define LIBUNWIND_WALK_SIZE (FRAMES_MAX * sizeof(struct frame))

bool libunwind_load(const struct arch *arch, struct error *error);

// Puts the frames into the one range of `copy`, and how the walk ended into its `failure`.
void libunwind_walk(pid_t tid, struct stack_store *store, struct thread_copy *copy);
