#include "report/json/snapshot.h"

#include <inttypes.h>

#include "base/escape.h"
#include "report/json/goroutines.h"
#include "report/json/members.h"
#include "report/json/waits.h"

static void write_progress(struct buffer *out, const struct process *process, size_t thread) {
    static const char *const names[PROGRESS_KIND_COUNT] = {"still", "moving", "busy"};
    if (!process->looks)
        return;
    const struct progress *progress = &process->progress.items[thread];
    text_member(out, "progress", names[progress->kind]);
    buffer_format(out, ", \"cpu_percent\": %u", progress->cpu_percent);
    text_member(out, "busy_in", progress->spot);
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
    write_progress(out, process, index);
    buffer_char(out, '}');
}

static void write_stack(const struct process *process, const struct stack *stack,
                        const struct phrases *texts, const struct phrases *traits,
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
        phrases_copy(texts, stack->locations[i], out);
        output_drain(output);
    }
    buffer_text(out, "],\n   \"end\": ");
    escape_for_json(out, stack_end_name(stack->end));
    buffer_char(out, '}');
}

static void write_crash(struct buffer *out, const struct process *process) {
    const struct crash *crash = &process->crash;
    char name[SIGNAL_NAME_SIZE];
    if (process->is_core)
        flag_member(out, "core", true);
    if (!crash->tid)
        return;
    buffer_format(out, ",\n  \"crash\": {\"tid\": %d, \"code\": %d", crash->tid, crash->code);
    text_member(out, "signal", signal_name(crash->signal, name));
    if (crash->has_address)
        address_member(out, "address", crash->address);
    known_number_member(out, "sender", (uint32_t)crash->sender);
    buffer_char(out, '}');
}

static void write_process_header(struct buffer *out, const struct process *process) {
    buffer_format(out, "{\"pid\": %d", process->pid);
    text_member(out, "name", process->name);
    text_member(out, "arch", process->arch);
    time_member(out, process->time);
    buffer_format(out, ", \"pause_ns\": %" PRId64, process->pause);
    known_number_member(out, "looks", process->looks);
    known_number_member(out, "watched_ns", (uint64_t)process->watched_for);
    write_crash(out, process);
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
    struct phrases texts = {0}, traits = json_goroutine_traits(process);
    vec_each (location, &process->locations) {
        const char *module =
            location->module ? path_base(process->modules.items[location->module - 1].path) : NULL;
        json_location(&texts.text, location, module, true);
        phrases_close(&texts);
    }
    write_process_header(out, process);
    buffer_text(out, ",\n  \"stacks\": [");
    vec_each (stack, &process->stacks) {
        next_item(out, stack == process->stacks.items, "  ");
        write_stack(process, stack, &texts, &traits, output);
    }
    buffer_text(out, "]}");
    phrases_free(&texts);
    phrases_free(&traits);
}

void report_json(const struct snapshot *snapshot, struct output *output) {
    struct buffer *out = &output->text;
    buffer_text(out, JSON_OPENING ",\n \"processes\": [");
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
