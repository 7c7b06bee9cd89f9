#include "report/text/snapshot.h"

#include "report/text/crash.h"
#include "report/text/frames.h"
#include "report/text/go_waits.h"
#include "report/text/goroutines.h"
#include "report/text/progress.h"
#include "report/text/threads.h"
#include "report/text/waits.h"

static void write_end(const struct pen *pen, const struct stack *stack,
                      const struct thread *threads) {
    if (stack->end == END_COMPLETE)
        return;
    struct buffer *out = pen->out;
    pen_style(pen, STYLE_WARNING);
    buffer_format(out, "  %s: %s", stack->depth ? "ends early" : "no frames",
                  stack_end_explanation(stack->end));
    if (stack->end == END_TRACED && stack->thread_count)
        buffer_format(out, " (pid %d)", threads->tracer);
    pen_style(pen, STYLE_PLAIN);
    buffer_char(out, '\n');
}

static void write_process(const struct process *process, struct output *output) {
    struct pen pen = {&output->text, output->has_colour};
    bool is_brief = process->goroutines.count && !output->shows_go_runtime;
    struct frame_printer frames = frame_printer_of(pen, process, is_brief);
    struct wait_texts waits = {0};
    write_process_heading(&pen, process);
    write_goroutine_totals(&pen, process, output->shows_go_runtime);
    write_crash_text(&pen, process);
    write_findings(&pen, process);
    write_go_findings(&pen, process);
    write_progress_text(&pen, process);
    vec_each (note, &process->notes) {
        pen_write(&pen, STYLE_WARNING, "note: ");
        escape_for_terminal(&output->text, *note);
        buffer_char(&output->text, '\n');
    }
    vec_each (stack, &process->stacks) {
        const struct thread *threads = process->threads.items + stack->first_thread;
        if (is_brief && is_only_runtime(process, stack))
            continue;
        buffer_char(&output->text, '\n');
        if (stack->goroutine_count)
            write_goroutines_heading(&pen, process, stack);
        if (stack->thread_count)
            write_threads_heading(&pen, threads, stack->thread_count);
        write_stack_progress(&pen, process, stack);
        write_stack_waits(&pen, process, stack, &waits);
        write_stack_frames(&frames, stack);
        write_end(&pen, stack, threads);
        write_goroutines_footing(&pen, process, stack);
        output_drain(output);
    }
    frame_printer_free(&frames);
    wait_texts_free(&waits);
}

void report_text(const struct snapshot *snapshot, struct output *output) {
    vec_each (process, &snapshot->processes) {
        if (process != snapshot->processes.items)
            buffer_char(&output->text, '\n');
        write_process(*process, output);
    }
}
