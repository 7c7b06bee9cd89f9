// A recording under way, through a daemon or here, and the signals that end it.
#pragma once

#include <event2/event.h>

#include "client/common/selection.h"
#include "snapshot/parts.h"

struct stream {
    struct event_base *events; // the caller may add its own
    struct part_reader reader;
    const struct selection *selection;
    bool has_parts;
    int interrupts;
    void (*take)(void *context, struct process *part);
    void *context;
    // Through a daemon, or else here.
    int socket;
    struct buffer input;
    struct order *order;
};

// `take` takes over each part. The stream may not move afterwards.
void stream_init(struct stream *stream, const struct selection *selection,
                 void (*take)(void *context, struct process *part), void *context);
// Runs the event loop until the recording is over. Its failures are in the reader's snapshot.
void stream_run(struct stream *stream);
// The first call asks for the last samples, and the second gives up waiting for them.
void stream_interrupt(struct stream *stream);
void stream_free(struct stream *stream);
