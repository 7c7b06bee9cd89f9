// A desk's answers. Each function appends framed responses, but not the last one with `done`.
#pragma once

#include "debugger/space/described.h"
#include "debugger/worker/retained.h"
#include "proto/debugger.h"

struct question {
    const WIRE(DebuggerRequest) *message;
    const struct request *request;
    int64_t deadline;
    unsigned rights;
    struct described *described; // NULL unless the subject is a module list
    struct arena *arena;         // lasts as long as the question
    struct buffer *out;
    struct error *error;
};

bool answer_unwind(const struct question *question, struct process_view *view);
void answer_symbolize(const struct question *question, struct process_view *view);
void answer_modules(const struct question *question, struct process_view *view);

void answer_threads(const struct question *question, const struct retained *retained);
bool answer_frames(const struct question *question, struct retained *retained);
void answer_memory(const struct question *question, struct retained *retained);
bool answer_variables(const struct question *question, struct retained *retained);

// For the above.
void send_states(const struct question *question, const struct arch *arch,
                 const struct frame_state *states, size_t count);

struct page {
    size_t first, end;
};

// `asked` may be NULL.
struct page page_within(const WIRE(Page) *asked, size_t total);
