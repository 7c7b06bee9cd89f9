// stackpeek record: samples processes over time.
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/common/output_file.h"
#include "client/recording/started.h"
#include "client/recording/stream.h"
#include "report/profile/title.h"

#define PROGRESS_EVERY (250 * MILLISECOND)

struct record {
    struct selection selection;
    struct destination destination;
    char **command; // NULL if there is none
    struct profile profile;
    int64_t start;
};

static _Noreturn void suggest_command(int count, char **words) {
    struct buffer command = {0};
    for (int i = 0; i < count; i++)
        buffer_format(&command, " %s", words[i]);
    complain("\"%s\" is not a process id; to start it, use stackpeek record --%s; to go by name, "
             "use --name",
             *words, buffer_string(&command));
    vec_free(&command);
    exit_with_usage_hint();
}

static void parse_arguments(struct record *record, int count, char **arguments) {
    enum { FORMAT = FIRST_OWN_OPTION, DURATION };
    static const struct option options[] = {
        SELECTION_OPTIONS,
        RECORDING_OPTIONS,
        {"duration", required_argument, NULL, DURATION},
        {"format", required_argument, NULL, FORMAT},
        {"output", required_argument, NULL, 'o'},
        {0},
    };
    struct request *request = &record->selection.request;
    for (int i = 1; i < count; i++)
        if (strcmp(arguments[i], "--") == 0) {
            record->command = arguments + i + 1;
            count = i;
        }
    for (int option; (option = next_option(count, arguments, "o:", options)) != -1;) {
        if (option == DURATION)
            request->recording.duration = parse_duration("--duration", optarg);
        else if (option == FORMAT)
            record->destination.format = parse_format(optarg);
        else if (option == 'o')
            record->destination.path = optarg;
        else
            selection_take_option(&record->selection, option);
    }
    if (record->command && !*record->command)
        usage_error("a command must follow --");
    if (record->command && (optind < count || request->names.count))
        usage_error("record takes processes or a command, not both");
    if (optind < count &&
        (isalpha((unsigned char)*arguments[optind]) || strchr(arguments[optind], '/')))
        suggest_command(count - optind, arguments + optind);
    if (record->command)
        vec_push(&record->selection.pids, getpid()); // holds its place until it is started
    selection_take_pids(&record->selection, count, arguments);
    selection_check(&record->selection);
    destination_settle(&record->destination);
}

static void take_part(void *context, struct process *part) {
    profile_add(context, part);
    process_free(part);
}

static void show_progress(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    const struct record *record = context;
    int64_t duration = record->selection.request.recording.duration;
    fprintf(stderr, CLEAR_LINE "Recording: %" PRId64, (clock_now() - record->start) / SECOND);
    if (duration)
        fprintf(stderr, " of %g", (double)duration / 1e9);
    fprintf(stderr, " s, %" PRIu64 " samples. Ctrl-C ends it.", record->profile.total);
}

static void run(struct record *record, struct stream *stream) {
    bool shows_progress = is_smart_terminal(STDERR_FILENO);
    struct event *timer = event_new(stream->events, -1, EV_PERSIST, show_progress, record);
    struct timeval period = timeval_of(PROGRESS_EVERY);
    record->start = clock_now();
    if (shows_progress)
        event_add(timer, &period);
    stream_run(stream);
    event_free(timer);
    if (shows_progress)
        fputs(CLEAR_LINE, stderr);
}

// The text report says this itself.
static void tell_rate(const struct record *record) {
    struct buffer title = {0};
    describe_profile(&record->profile, &title);
    if (record->destination.path || record->destination.format != FORMAT_TEXT)
        complain("%s", buffer_string(&title));
    vec_free(&title);
}

// A thread may start or get its name at any time, so only the end tells that none has matched.
static bool has_missed_threads(const struct record *record) {
    const struct request *request = &record->selection.request;
    if (!request->threads.count || record->profile.total)
        return false;
    complain("no thread with the id or name \"%s\"%s %s during the recording",
             request->threads.items[0],
             request->threads.count > 1 ? ", nor any of the others," : "",
             request->recording.on_cpu ? "ran" : "was seen");
    return true;
}

static bool record_and_print(struct record *record, struct output_file *file) {
    struct stream stream;
    stream_init(&stream, &record->selection, take_part, &record->profile);
    run(record, &stream);
    struct snapshot *rest = &stream.reader.snapshot;
    // A command that was over at once has been recorded in full.
    if (record->command && rest->failures.count == 1 &&
        rest->failures.items->error.code == ERROR_NO_PROCESS)
        rest->failures.count = 0;
    bool has_result = rest->failures.count ? stream.has_parts : !has_missed_threads(record);
    if (!stream.has_parts)
        record->profile.sampling = sampling_of(&record->selection.request);
    if (has_result)
        report_profile(&record->profile, record->destination.format, &file->output);
    bool ok = output_file_close(file, has_result) && has_result && !rest->failures.count;
    vec_each (note, &record->profile.notes.values)
        complain("note: %s", (const char *)note->data);
    complain_of_failures(rest);
    if (has_result)
        tell_rate(record);
    stream_free(&stream);
    return ok;
}

int command_record(int count, char **arguments) {
    struct record record = {selection_for_recording()};
    parse_arguments(&record, count, arguments);
    // A path that cannot be written shows now, not after an hour.
    struct output_file file;
    bool ok = output_file_open(&file, record.destination.path);
    pid_t *pid = record.selection.pids.items;
    if (ok && record.command && (*pid = start_command(record.command)) < 0) {
        output_file_close(&file, false);
        ok = false;
    } else if (ok) {
        ok = record_and_print(&record, &file);
        if (record.command)
            finish_command(*pid, *record.command);
    }
    profile_free(&record.profile);
    selection_free(&record.selection);
    return ok ? 0 : EXIT_UNREADABLE;
}
