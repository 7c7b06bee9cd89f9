#include "report/json.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "report/crash.h"
#include "report/json_goroutines.h"
#include "report/json_members.h"
#include "report/json_waits.h"
#include "report/progress.h"

#define OPENING "{\"version\": 1"

void json_location(struct buffer *out, const struct location *location, const char *module,
                   bool has_method) {
    size_t count = MAX(location->frames.count, 1);
    for (size_t i = 0; i < count; i++) {
        const struct source_frame *frame =
            location->frames.count ? &location->frames.items[i] : &(struct source_frame){0};
        next_item(out, !i, "    ");
        buffer_char(out, '{');
        if (!location->hides_address)
            buffer_format(out, "\"address\": \"0x%" PRIx64 "\", ", location->address);
        buffer_text(out, i + 1 < count ? "\"inlined\": true" : "\"inlined\": false");
        text_member(out, "module", module);
        if (module)
            address_member(out, "offset", location->offset);
        text_member(out, "function", frame->function);
        text_member(out, "file", frame->file);
        known_number_member(out, "line", frame->line);
        known_number_member(out, "start_line", frame->start_line);
        text_member(out, "kind", frame_kind_name(frame->kind));
        if (location->is_signal)
            flag_member(out, "signal", true);
        text_member(out, "method", has_method ? frame_method_name(location->method) : NULL);
        buffer_char(out, '}');
    }
}

static void write_thread(struct buffer *out, const struct process *process, size_t index) {
    const struct thread *thread = &process->threads.items[index];
    buffer_text(out, "{\"tid\": ");
    buffer_decimal(out, (uint64_t)thread->tid);
    known_number_member(out, "ns_tid", (uint64_t)thread->ns_tid);
    text_member(out, "name", thread->name);
    text_member(out, "state", thread_state_name(thread->state));
    text_member(out, "syscall", thread->syscall_name);
    flag_member(out, "stopped", thread->stopped);
    text_member(out, "read_by", thread->read_by ? read_by_name(thread->read_by) : NULL);
    known_number_member(out, "tracer", (uint64_t)thread->tracer);
    if (thread->wait)
        write_wait_json(out, &process->waits.items[thread->wait - 1]);
    write_progress_json(out, process, index);
    buffer_char(out, '}');
}

static void write_stack(const struct process *process, const struct stack *stack,
                        const struct location_texts *texts, const struct location_texts *traits,
                        struct output *output) {
    struct buffer *out = &output->text;
    buffer_text(out, "{\"threads\": [");
    for (size_t i = 0; i < stack->thread_count; i++) {
        next_item(out, !i, "    ");
        write_thread(out, process, stack->first_thread + i);
        output_drain(output);
    }
    buffer_text(out, "],");
    json_goroutines(process, stack, traits, output);
    buffer_text(out, "\n   \"frames\": [");
    for (size_t i = 0; i < stack->depth; i++) {
        if (i)
            buffer_char(out, ',');
        location_texts_copy(texts, stack->locations[i], out);
        output_drain(output);
    }
    buffer_text(out, "],\n   \"end\": ");
    escape_for_json(out, stack_end_name(stack->end));
    buffer_char(out, '}');
}

void json_time(struct buffer *out, int64_t time) {
    struct tm parts = {0};
    gmtime_r(&(time_t){time / SECOND}, &parts);
    char text[64];
    strftime(text, sizeof text, "%FT%T", &parts);
    member_key(out, "time");
    buffer_format(out, "\"%s.%03dZ\"", text, (int)(time % SECOND / MILLISECOND));
}

static void write_process_header(struct buffer *out, const struct process *process) {
    buffer_format(out, "{\"pid\": %d", process->pid);
    text_member(out, "name", process->name);
    text_member(out, "arch", process->arch);
    json_time(out, process->time);
    buffer_format(out, ", \"pause_ns\": %" PRId64, process->pause);
    write_looks_json(out, process);
    write_crash_json(out, process);
    write_deadlocks_json(out, process);
    if (process->notes.count) {
        buffer_text(out, ",\n  \"notes\": [");
        vec_each (note, &process->notes) {
            next_item(out, note == process->notes.items, "   ");
            escape_for_json(out, *note);
        }
        buffer_char(out, ']');
    }
    buffer_text(out, ",\n  \"modules\": [");
    vec_each (module, &process->modules) {
        next_item(out, module == process->modules.items, "   {\"path\": ");
        escape_for_json(out, module->path);
        text_member(out, "build_id", module->build_id);
        if (module->start)
            address_member(out, "start", module->start);
        buffer_char(out, '}');
    }
    buffer_char(out, ']');
}

static void write_process(const struct process *process, struct output *output) {
    struct buffer *out = &output->text;
    struct location_texts texts = {0}, traits = json_goroutine_traits(process);
    vec_each (location, &process->locations) {
        const char *module =
            location->module ? path_base(process->modules.items[location->module - 1].path) : NULL;
        json_location(&texts.text, location, module, true);
        location_texts_close(&texts);
    }
    write_process_header(out, process);
    buffer_text(out, ",\n  \"stacks\": [");
    vec_each (stack, &process->stacks) {
        next_item(out, stack == process->stacks.items, "  ");
        write_stack(process, stack, &texts, &traits, output);
    }
    buffer_text(out, "]}");
    location_texts_free(&texts);
    location_texts_free(&traits);
}

void report_json(const struct snapshot *snapshot, struct output *output) {
    struct buffer *out = &output->text;
    buffer_text(out, OPENING ",\n \"processes\": [");
    vec_each (process, &snapshot->processes) {
        next_item(out, process == snapshot->processes.items, " ");
        write_process(*process, output);
    }
    buffer_text(out, "],\n \"errors\": [");
    vec_each (failure, &snapshot->failures) {
        next_item(out, failure == snapshot->failures.items, " {");
        if (failure->pid)
            buffer_format(out, "\"pid\": %d, ", failure->pid);
        buffer_text(out, "\"message\": ");
        escape_for_json(out, failure->error.message);
        buffer_char(out, '}');
    }
    buffer_text(out, "]}\n");
}

void report_addresses_json_begin(struct output *output) {
    buffer_text(&output->text, OPENING ", \"addresses\": [");
}

void report_address_json(const struct location *location, const char *module, bool is_first,
                         struct output *output) {
    struct buffer *out = &output->text;
    next_item(out, is_first, " ");
    buffer_format(out, "{\"address\": \"0x%" PRIx64 "\", \"frames\": [", location->address);
    json_location(out, location, module, false);
    buffer_text(out, "]}");
    output_drain(output);
}

void report_addresses_json_end(struct output *output) {
    buffer_text(&output->text, "]}\n");
}
