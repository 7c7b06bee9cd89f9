// A Go runtime in a process: where it lists its goroutines and threads, found without symbols.
#pragma once

#include "goroutines/records.h"
#include "target/target.h"

enum wait_class { WAIT_OTHER, WAIT_CHANNEL, WAIT_SEMAPHORE, WAIT_COROUTINE };

struct go_runtime {
    struct target *target;
    struct go_binary *binary;
    uint64_t bias;
    size_t word; // its size
    struct record_layouts layouts;
    uint64_t all_goroutines, all_threads; // the addresses of `allgs` and `allm`
    uint64_t wait_reasons;                // in the file: an array of strings; 0 if there is none
    uint8_t wait_classes[UINT8_MAX + 1];  // by the number of a wait reason
};

// A plugin has no runtime of its own, and a library's may not have started yet: those are absent.
enum go_found go_runtime_find(struct go_runtime *runtime, struct target *target,
                              struct go_binary *binary, uint64_t bias, struct error *error);

// Where the addresses of all g records are. False if that cannot be read.
bool go_runtime_list(const struct go_runtime *runtime, uint64_t *address, uint64_t *count);

bool go_runtime_read_g(const struct go_runtime *runtime, uint64_t address, struct g_record *g);
bool go_runtime_read_m(const struct go_runtime *runtime, uint64_t address, struct m_record *m);

// For go_crossing.callback_sp; 0 where that is not needed.
uint64_t go_runtime_callback_sp(const struct go_runtime *runtime, const struct g_record *g);

struct go_thread {
    uint64_t address;
    struct m_record m;
};

struct go_threads {
    struct go_thread *items;
    size_t count, capacity;
};

// Replaces `threads`.
void go_runtime_threads(const struct go_runtime *runtime, struct go_threads *threads);

// Text in the binary's file; empty if the goroutine does not wait, or gives no reason.
struct bytes go_wait_reason(const struct go_runtime *runtime, const struct g_record *g);
enum wait_class wait_class_of(struct bytes reason);
