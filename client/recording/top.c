// stackpeek top: a live view of where threads spend their time.
#include <signal.h>
#include <unistd.h>

#include "client/recording/screen.h"
#include "client/recording/stream.h"
#include "client/recording/top_rows.h"
#include "report/profile/title.h"

#define REFRESH_EVERY (500 * MILLISECOND)
// Parts come from each process on its own, and are drawn together.
#define DRAW_DELAY (50 * MILLISECOND)
#define DEFAULT_WINDOW (10 * SECOND)
#define WINDOW_MAX (600 * SECOND)
enum { ROWS_AROUND_TABLE = 3 };

struct top {
    struct selection selection;
    struct stream stream;
    int64_t window;
    VEC(struct process *) parts; // those within the window, oldest first
    struct profile profile;      // what is shown
    struct top_table table;
    struct event *timer;
    bool is_paused;
};

static void draw(struct top *top) {
    int height = screen_begin();
    struct buffer title = {0};
    describe_profile(&top->profile, &title);
    buffer_format(&title, "%s%s", top->table.only_running ? "; running only" : "",
                  top->is_paused ? "; paused" : "");
    screen_row(0, SCREEN_BOLD, top->profile.sampling.period ? title.items : "Sampling...");
    vec_free(&title);
    top->table.room = (size_t)MAX(height - ROWS_AROUND_TABLE, 0);
    struct text_list rows = top_rows(&top->profile, &top->table);
    for (size_t i = 0; i < rows.count; i++)
        screen_row(1 + (int)i, i ? SCREEN_PLAIN : SCREEN_BAR, rows.items[i]);
    text_list_free(&rows);
    screen_row(height - 1, SCREEN_BAR,
               "q quit  t threads/functions  s sort  r running only  space pause  arrows scroll");
    screen_show();
}

static void drop_old_parts(struct top *top) {
    size_t kept = 0;
    int64_t oldest = clock_read(CLOCK_REALTIME) - top->window;
    vec_each (part, &top->parts) {
        if ((*part)->time + (*part)->sampling.duration / 2 < oldest)
            process_free(*part);
        else
            top->parts.items[kept++] = *part;
    }
    top->parts.count = kept;
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    struct top *top = context;
    drop_old_parts(top);
    if (!top->is_paused) {
        profile_free(&top->profile);
        vec_each (part, &top->parts)
            profile_add(&top->profile, *part);
    }
    draw(top);
}

static void take_part(void *context, struct process *part) {
    struct top *top = context;
    struct timeval delay = timeval_of(DRAW_DELAY);
    vec_push(&top->parts, part);
    if (!evtimer_pending(top->timer, NULL))
        event_add(top->timer, &delay);
}

static void take_key(struct top *top, int key) {
    struct top_table *table = &top->table;
    size_t step = key == SCREEN_PAGE_UP || key == SCREEN_PAGE_DOWN ? table->room : 1;
    if (key == 'q' || key == 'Q')
        stream_interrupt(&top->stream);
    if (key == SCREEN_DOWN || key == SCREEN_PAGE_DOWN)
        table->first += step;
    if (key == SCREEN_UP || key == SCREEN_PAGE_UP)
        table->first -= MIN(table->first, step);
    if (key == SCREEN_HOME || key == 't' || key == 's' || key == 'r')
        table->first = 0;
    if (key == 's')
        table->order = table->order == RANK_BY_SELF ? RANK_BY_TOTAL : RANK_BY_SELF;
    table->shows_threads ^= key == 't';
    table->only_running ^= key == 'r';
    top->is_paused ^= key == ' ';
}

// For a key, or a change of size.
static void on_terminal(evutil_socket_t fd, short what, void *context) {
    (void)fd;
    struct top *top = context;
    if (what & EV_READ && !isatty(STDIN_FILENO)) // it has hung up
        return stream_interrupt(&top->stream);
    for (int key; (key = screen_key()) != SCREEN_NO_KEY;)
        take_key(top, key);
    draw(top);
}

static void parse_arguments(struct top *top, int count, char **arguments) {
    enum { WINDOW = FIRST_OWN_OPTION };
    static const struct option options[] = {
        SELECTION_OPTIONS,
        RECORDING_OPTIONS,
        {"window", required_argument, NULL, WINDOW},
        {0},
    };
    for (int option; (option = next_option(count, arguments, "", options)) != -1;) {
        if (option == WINDOW)
            top->window = parse_duration("--window", optarg);
        else
            selection_take_option(&top->selection, option);
    }
    top->selection.request.recording.interval = REFRESH_EVERY;
    selection_take_pids(&top->selection, count, arguments);
    selection_check(&top->selection);
    if (top->window < SECOND || top->window > WINDOW_MAX)
        usage_error("--window takes from 1s to 10m");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        usage_error("top needs a terminal; stackpeek record prints the same figures once");
}

static void run(struct top *top) {
    struct event_base *events = top->stream.events;
    struct event *keys = event_new(events, STDIN_FILENO, EV_READ | EV_PERSIST, on_terminal, top);
    struct event *resizes = evsignal_new(events, SIGWINCH, on_terminal, top);
    top->timer = evtimer_new(events, on_timer, top);
    event_add(keys, NULL);
    event_add(resizes, NULL);
    draw(top);
    stream_run(&top->stream);
    event_free(keys);
    event_free(resizes);
    event_free(top->timer);
}

int command_top(int count, char **arguments) {
    struct top top = {selection_for_recording(), .window = DEFAULT_WINDOW};
    parse_arguments(&top, count, arguments);
    stream_init(&top.stream, &top.selection, take_part, &top);
    struct error error;
    bool ok = screen_open(&error);
    if (ok) {
        run(&top);
        screen_close();
        complain_of_failures(&top.stream.reader.snapshot);
        ok = !top.stream.reader.snapshot.failures.count;
    } else {
        complain("%s", error.message);
    }
    if (ok && !top.stream.interrupts)
        complain("the process has exited");
    vec_each (part, &top.parts)
        process_free(*part);
    vec_free(&top.parts);
    profile_free(&top.profile);
    stream_free(&top.stream);
    selection_free(&top.selection);
    return ok ? 0 : EXIT_UNREADABLE;
}
