// The frames of the text report, with recursion folded.
#pragma once

#include "report/common/output.h"
#include "report/common/pen.h"
#include "report/common/phrases.h"
#include "report/text/fold.h"

struct frame_printer {
    struct pen pen;
    const struct process *process;
    bool is_brief;        // it leaves out what Go's own traceback does
    struct phrases texts; // each location whole, and then each in brief
    VEC(uint32_t) shown;
    VEC(struct fold) folds;
};

struct frame_printer frame_printer_of(struct pen pen, const struct process *process, bool is_brief);
void frame_printer_free(struct frame_printer *printer);

void write_stack_frames(struct frame_printer *printer, const struct stack *stack);

// " at main.c:12", as far as that is known.
void write_source_place(struct buffer *out, const struct source_frame *frame, bool has_full_path);

// Whether Go's own traceback would leave the frame out.
bool is_go_machinery(const struct source_frame *frame);

// One address of `stackpeek symbolize`.
void report_address_text(uint64_t address, struct source_frames frames, struct output *output);
