#include "report/text/frames.h"

#include <inttypes.h>

// As wide as "  #123  ".
#define INDENT "        "
// A stack that is still longer than both after folding loses its middle.
enum { INNER_SHOWN = 300, OUTER_SHOWN = 100 };

static bool is_named(const struct source_frame *frame, const char *name) {
    return frame->function && strcmp(frame->function, name) == 0;
}

bool is_go_machinery(const struct source_frame *frame) {
    return frame->kind == FRAME_GO_WRAPPER || frame->kind == FRAME_GO_RUNTIME;
}

static bool has_only_go_machinery(const struct location *location) {
    for (size_t i = 0; i < location->frames.count; i++)
        if (!is_go_machinery(&location->frames.items[i]))
            return false;
    return location->frames.count && !location->is_signal;
}

// Where a panic starts, even a wrapper is worth showing.
static bool starts_panic(const struct location *location) {
    const struct source_frames *frames = &location->frames;
    return frames->count && (is_named(&frames->items[frames->count - 1], "runtime.panicwrap") ||
                             is_named(&frames->items[frames->count - 1], "runtime.sigpanic"));
}

// How many of the stack's innermost locations are shown whole: the runtime's work for a goroutine
// that is running, and all of a stack that has nothing else to show.
static size_t whole_locations(const struct process *process, const struct stack *stack) {
    if (!stack->goroutine_count)
        return stack->depth;
    size_t count = 0;
    while (count < stack->depth &&
           has_only_go_machinery(&process->locations.items[stack->locations[count]]))
        count++;
    const struct goroutine *first = &process->goroutines.items[stack->first_goroutine];
    bool is_running = goroutine_traits_of(process, first)->state == GOROUTINE_RUNNING;
    return count == stack->depth || is_running ? count : 0;
}

void write_source_place(struct buffer *out, const struct source_frame *frame, bool has_full_path) {
    if (!frame->file)
        return;
    buffer_text(out, " at ");
    escape_for_terminal(out, has_full_path ? frame->file : path_base(frame->file));
    if (frame->line) {
        buffer_char(out, ':');
        buffer_decimal(out, frame->line);
    }
}

static void write_function(const struct pen *pen, const struct source_frame *frame, bool is_inlined,
                           bool has_full_path) {
    pen_write(pen, frame->function ? STYLE_FUNCTION : STYLE_FAINT, frame->function ?: "??");
    if (is_inlined)
        pen_write(pen, STYLE_FAINT, " [inlined]");
    write_source_place(pen->out, frame, has_full_path);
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

static void write_numbered(struct frame_printer *printer, const struct stack *stack, size_t index) {
    struct buffer *out = printer->pen.out;
    size_t start = out->count;
    buffer_text(out, "  #");
    buffer_decimal(out, index);
    do
        buffer_char(out, ' ');
    while (out->count - start < strlen(INDENT));
    phrases_copy(&printer->texts, stack->locations[index], out);
}

static void write_fold(struct frame_printer *printer, const struct stack *stack, size_t first,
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

static void write_folded(struct frame_printer *printer, const struct stack *stack) {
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
static void write_brief_frames(struct frame_printer *printer, const struct stack *stack) {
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
    write_folded(printer, &(struct stack){printer->shown.items, printer->shown.count});
}

struct frame_printer frame_printer_of(struct pen pen, const struct process *process,
                                      bool is_brief) {
    struct frame_printer printer = {pen, process, is_brief};
    for (int pass = 0; pass <= is_brief; pass++)
        vec_each (location, &process->locations) {
            write_location(&(struct pen){&printer.texts.text, pen.has_colour}, process, location,
                           pass);
            phrases_close(&printer.texts);
        }
    return printer;
}

void frame_printer_free(struct frame_printer *printer) {
    phrases_free(&printer->texts);
    vec_free(&printer->shown);
    vec_free(&printer->folds);
}

void write_stack_frames(struct frame_printer *printer, const struct stack *stack) {
    (printer->is_brief ? write_brief_frames : write_folded)(printer, stack);
}

void report_address_text(uint64_t address, struct source_frames frames, struct output *output) {
    buffer_format(&output->text, "0x%" PRIx64 "\n  ", address);
    write_frames(&(struct pen){&output->text, output->has_colour}, frames, "  ", true, false);
    buffer_char(&output->text, '\n');
    output_drain(output);
}
