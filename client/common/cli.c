#include "client/common/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/escape.h"
#include "base/io.h"

void complain(const char *format, ...) {
    struct buffer line = {0};
    int problem = errno; // for %m
    buffer_text(&line, "stackpeek: ");
    errno = problem;
    va_list arguments;
    va_start(arguments, format);
    escape_message(&line, format, arguments);
    va_end(arguments);
    write_all(STDERR_FILENO, line.items, line.count);
    vec_free(&line);
}

void complain_of_failures(const struct snapshot *snapshot) {
    vec_each (failure, &snapshot->failures) {
        if (failure->pid)
            complain("process %d: %s", failure->pid, failure->error.message);
        else
            complain("%s", failure->error.message);
    }
}

void exit_with_usage_hint(void) {
    fputs("Try 'stackpeek --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static const char *hint_for(const char *unknown_option) {
    static const char pid_alone[] = "; give the process id alone, as in stackpeek 4008";
    static const struct {
        const char *option, *hint;
    } hints[] = {
        {"-p", pid_alone},
        {"--pid", pid_alone},
        {"--duration", "; to sample for a while, use stackpeek record"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (starts_with(unknown_option, hints[i].option))
            return hints[i].hint;
    return "";
}

int next_option(int count, char **arguments, const char *letters, const struct option *options) {
    char spelled[32];
    snprintf(spelled, sizeof spelled, ":h%s", letters);
    int option = getopt_long(count, arguments, spelled, options, NULL);
    if (option == 'h')
        exit_with_help();
    if (option == ':')
        usage_error("%s needs a value", arguments[optind - 1]);
    if (option == '?' && optopt > 0 && optopt < 128 && !starts_with(arguments[optind - 1], "--"))
        usage_error("unknown option -%c%s", optopt, hint_for((char[]){'-', (char)optopt, 0}));
    if (option == '?')
        usage_error("unknown or ambiguous option %s%s", arguments[optind - 1],
                    hint_for(arguments[optind - 1]));
    return option;
}

int parse_choice(const char *option, const char *value, const char *const *choices) {
    char list[128] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(value, choices[i]) == 0)
            return i;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s",
                 !i               ? ""
                 : choices[i + 1] ? ", "
                                  : " or ",
                 choices[i]);
    }
    usage_error("%s takes %s, not \"%s\"", option, list, value);
}

enum format parse_format(const char *value) {
    return FORMAT_TEXT + parse_choice("--format", value, format_names);
}

int64_t parse_duration(const char *option, const char *text) {
    int64_t span;
    if (duration_parse(text, &span))
        return span;
    usage_error("%s takes a duration such as 500ms, 2s or 1m, not \"%s\"", option, text);
}

void text_list_add(struct text_list *list, char *text) {
    list->items = alloc_resize(list->items, list->count + 1, sizeof(char *));
    list->items[list->count++] = text;
}

void text_list_free(struct text_list *list) {
    while (list->count)
        free(list->items[--list->count]);
    free(list->items);
}

void add_debug_dir(struct text_list *list, const char *path) {
    struct stat status;
    char *absolute = realpath(path, NULL);
    if (!absolute || stat(absolute, &status))
        usage_error("--debug-dir %s: %m", path);
    if (!S_ISDIR(status.st_mode))
        usage_error("--debug-dir %s: not a directory", path);
    text_list_add(list, absolute);
}

bool is_smart_terminal(int fd) {
    return strcmp(getenv("TERM") ?: "", "dumb") != 0 && isatty(fd);
}

struct output standard_output(void) {
    const char *no_colour = getenv("NO_COLOR") ?: "";
    return (struct output){STDOUT_FILENO, !*no_colour && is_smart_terminal(STDOUT_FILENO)};
}

bool finish_output(struct output *output, const char *name) {
    if (output_flush(output))
        return true;
    complain("cannot write to %s: %s", name, strerror(output->error));
    return false;
}
