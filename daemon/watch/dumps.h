// The directory of saved snapshots. A child does the writing, since the disk may be what hangs.
#pragma once

#include <event2/event.h>

#include "base/cursor.h"
#include "daemon/config/config.h"

struct dump {
    const char *service;
    enum trigger trigger;
    pid_t pid;
    uint64_t fingerprint; // the same for the same problem
    struct bytes contents;
};

enum dump_result { DUMP_SAVED, DUMP_KNOWN, DUMP_FAILED };

struct dump_outcome {
    enum dump_result result;
    struct error detail; // the file's path, or what went wrong
};

// Saves it unless a file has that fingerprint, removing the oldest to keep within the limit.
// `finished` is called later, from the event loop. The arguments need not last.
struct dump_writer *dump_save(struct event_base *events, const struct dump_settings *settings,
                              const struct dump *dump,
                              void (*finished)(void *context, const struct dump_outcome *outcome),
                              void *context);
// The file is still written, but `finished` is not called.
void dump_writer_abandon(struct dump_writer *writer);
