#include "report/text.h"

#include <inttypes.h>

#include "report/crash.h"
#include "report/fold.h"
#include "report/progress.h"
#include "report/text_go_waits.h"
#include "report/text_goroutines.h"
#include "report/text_threads.h"
#include "report/text_waits.h"

// As wide as "  #123  ".
#define INDENT "        "
// A stack that is still longer than both after folding loses its middle.
enum { INNER_SHOWN = 300, OUTER_SHOWN = 100 };

static void write_function(const struct pen *pen, const struct source_frame *frame, bool is_inlined,
                           bool has_full_path) {
    pen_write(pen, frame->function ? STYLE_FUNCTION : STYLE_FAINT, frame->function ?: "??");
    if (is_inlined)
        pen_write(pen, STYLE_FAINT, " [inlined]");
    if (!frame->file)
        return;
    buffer_text(pen->out, " at ");
    escape_for_terminal(pen->out, has_full_path ? frame->file : path_base(frame->file));
    if (frame->line) {
        buffer_char(pen->out, ':');
        buffer_decimal(pen->out, frame->line);
    }
}

// Leaves the last line open.
static void write_frames(const struct pen *pen, struct source_frames frames, const char *indent,
                         bool has_full_path, bool is_brief) {
    if (!frames.count)
        write_function(pen, &(struct source_frame){0}, false, false);
    for (size_t i = 0, shown = 0; i < frames.count; i++) {
        if (is_brief && is_go_machinery(&frames.items[i]))
            continue;
        if (shown++) {
            buffer_char(pen->out, '\n');
            buffer_text(pen->out, indent);
        }
        write_function(pen, &frames.items[i], i + 1 < frames.count, has_full_path);
    }
}

static void write_location(const struct pen *pen, const struct process *process,
                           const struct location *location, bool is_brief) {
    struct source_frames frames = location->frames;
    if (location->is_signal) {
        pen_write(pen, STYLE_WARNING, "<signal handler called>");
    } else {
        write_frames(pen, frames, INDENT, false, is_brief);
        pen_style(pen, STYLE_FAINT);
        if (!location->module && !location->hides_address) {
            buffer_format(pen->out, " (0x%" PRIx64 ")", location->address);
        } else if (location->module) {
            buffer_text(pen->out, " (");
            escape_for_terminal(pen->out,
                                path_base(process->modules.items[location->module - 1].path));
            // With a line to go by, the offset is only noise.
            if (!frames.count || !frames.items[0].line)
                buffer_format(pen->out, "+0x%" PRIx64, location->offset);
            buffer_char(pen->out, ')');
        }
        pen_style(pen, STYLE_PLAIN);
    }
    if (location->method == METHOD_FRAME_POINTER)
        pen_write(pen, STYLE_WARNING, " [by frame pointer]");
    buffer_char(pen->out, '\n');
}

struct printer {
    struct pen pen;
    const struct process *process;
    struct location_texts texts; // each location whole, and then with goroutines each in brief
    VEC(uint32_t) shown;
    VEC(struct fold) folds;
    struct wait_texts waits;
};

static void write_numbered(struct printer *printer, const struct stack *stack, size_t index) {
    struct buffer *out = printer->pen.out;
    size_t start = out->count;
    buffer_text(out, "  #");
    buffer_decimal(out, index);
    do
        buffer_char(out, ' ');
    while (out->count - start < strlen(INDENT));
    location_texts_copy(&printer->texts, stack->locations[index], out);
}

static void write_fold(struct printer *printer, const struct stack *stack, size_t first,
                       struct fold fold) {
    for (size_t i = 0; i < fold.period; i++)
        write_numbered(printer, stack, first + i);
    if (fold.times == 1)
        return;
    struct buffer *out = printer->pen.out;
    pen_style(&printer->pen, STYLE_WARNING);
    buffer_text(out, INDENT "... #");
    buffer_decimal(out, first);
    if (fold.period > 1) {
        buffer_text(out, " to #");
        buffer_decimal(out, first + fold.period - 1);
    }
    buffer_text(out, " repeated ");
    buffer_decimal(out, fold.times - 1);
    buffer_text(out, " more times");
    pen_style(&printer->pen, STYLE_PLAIN);
    buffer_char(out, '\n');
}

static void write_stack_frames(struct printer *printer, const struct stack *stack) {
    size_t lines = 0;
    printer->folds.count = 0;
    for (size_t at = 0; at < stack->depth;) {
        struct fold fold = fold_at(stack->locations + at, stack->depth - at);
        vec_push(&printer->folds, fold);
        at += fold.period * fold.times;
        lines += fold.period;
    }
    size_t at = 0, line = 0, left_out = 0;
    vec_each (fold, &printer->folds) {
        if (line >= INNER_SHOWN && line + fold->period + OUTER_SHOWN <= lines) {
            left_out += fold->period * fold->times;
        } else {
            if (left_out)
                buffer_format(printer->pen.out,
                              INDENT "... %zu frames left out; --format json has them all\n",
                              left_out);
            left_out = 0;
            write_fold(printer, stack, at, *fold);
        }
        at += fold->period * fold->times;
        line += fold->period;
    }
}

// Leaves out what Go's own traceback does.
static void write_brief_frames(struct printer *printer, const struct stack *stack) {
    const struct process *process = printer->process;
    const struct location *locations = process->locations.items;
    size_t whole = whole_locations(process, stack);
    printer->shown.count = 0;
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t index = stack->locations[i];
        if (i < whole || (i && starts_panic(&locations[stack->locations[i - 1]])))
            vec_push(&printer->shown, index);
        else if (!has_only_go_machinery(&locations[index]))
            vec_push(&printer->shown, index + (uint32_t)process->locations.count);
    }
    write_stack_frames(printer, &(struct stack){printer->shown.items, printer->shown.count});
}

static void write_end(struct printer *printer, const struct stack *stack,
                      const struct thread *threads) {
    if (stack->end == END_COMPLETE)
        return;
    struct buffer *out = printer->pen.out;
    pen_style(&printer->pen, STYLE_WARNING);
    buffer_format(out, "  %s: %s", stack->depth ? "ends early" : "no frames",
                  stack_end_explanation(stack->end));
    if (stack->end == END_TRACED && stack->thread_count)
        buffer_format(out, " (pid %d)", threads->tracer);
    pen_style(&printer->pen, STYLE_PLAIN);
    buffer_char(out, '\n');
}

static void write_process(const struct process *process, struct output *output) {
    struct printer printer = {{&output->text, output->has_colour}, process};
    bool is_brief = process->goroutines.count && !output->shows_go_runtime;
    for (int pass = 0; pass <= is_brief; pass++)
        vec_each (location, &process->locations) {
            write_location(&(struct pen){&printer.texts.text, output->has_colour}, process,
                           location, pass);
            location_texts_close(&printer.texts);
        }
    write_process_heading(&printer.pen, process);
    write_goroutine_totals(&printer.pen, process, output->shows_go_runtime);
    write_crash_text(&printer.pen, process);
    write_findings(&printer.pen, process);
    write_go_findings(&printer.pen, process);
    write_progress_text(&printer.pen, process);
    vec_each (note, &process->notes) {
        pen_write(&printer.pen, STYLE_WARNING, "note: ");
        escape_for_terminal(&output->text, *note);
        buffer_char(&output->text, '\n');
    }
    vec_each (stack, &process->stacks) {
        const struct thread *threads = process->threads.items + stack->first_thread;
        if (is_brief && is_only_runtime(process, stack))
            continue;
        buffer_char(&output->text, '\n');
        if (stack->goroutine_count)
            write_goroutines_heading(&printer.pen, process, stack);
        if (stack->thread_count)
            write_threads_heading(&printer.pen, threads, stack->thread_count);
        write_stack_progress(&printer.pen, process, stack);
        write_stack_waits(&printer.pen, process, stack, &printer.waits);
        (is_brief ? write_brief_frames : write_stack_frames)(&printer, stack);
        write_end(&printer, stack, threads);
        write_goroutines_footing(&printer.pen, process, stack);
        output_drain(output);
    }
    location_texts_free(&printer.texts);
    vec_free(&printer.shown);
    vec_free(&printer.folds);
    wait_texts_free(&printer.waits);
}

void report_text(const struct snapshot *snapshot, struct output *output) {
    vec_each (process, &snapshot->processes) {
        if (process != snapshot->processes.items)
            buffer_char(&output->text, '\n');
        write_process(*process, output);
    }
}

void report_address_text(uint64_t address, struct source_frames frames, struct output *output) {
    buffer_format(&output->text, "0x%" PRIx64 "\n  ", address);
    write_frames(&(struct pen){&output->text, output->has_colour}, frames, "  ", true, false);
    buffer_char(&output->text, '\n');
    output_drain(output);
}
