// What the commands share: reading options, and saying what went wrong.
#pragma once

#include <getopt.h>

#include "model/request.h"
#include "report/format.h"

enum { EXIT_UNREADABLE = 1, EXIT_USAGE = 2 };

// Each takes the arguments from its own name on, and returns the exit status.
int command_dap(int count, char **arguments);
int command_doctor(int count, char **arguments);
int command_inspect(int count, char **arguments);
int command_record(int count, char **arguments);
int command_serve(int count, char **arguments);
int command_show(int count, char **arguments);
int command_snap(int count, char **arguments);
int command_symbolize(int count, char **arguments);
int command_top(int count, char **arguments);

// Prints one line on standard error, with anything that a target put into it made harmless.
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
void complain_of_failures(const struct snapshot *snapshot);
#define usage_error(...) (complain(__VA_ARGS__), exit_with_usage_hint())
_Noreturn void exit_with_usage_hint(void);
_Noreturn void exit_with_help(void);

// getopt_long, except that it handles --help and mistakes itself.
int next_option(int count, char **arguments, const char *letters, const struct option *options);

// The index of `value` among the `choices`, which end with NULL, in any letter case.
int parse_choice(const char *option, const char *value, const char *const *choices);
enum format parse_format(const char *value);
int64_t parse_duration(const char *option, const char *text);
// Takes over the list's items; free them with text_list_free.
void text_list_add(struct text_list *list, char *text);
void text_list_free(struct text_list *list);
void add_debug_dir(struct text_list *list, const char *path);

#define CLEAR_LINE "\r\033[K"
// Whether it is a terminal that takes such escape sequences.
bool is_smart_terminal(int fd);
// Standard output, in colour if that is a terminal that wants it.
struct output standard_output(void);
// Flushes, and complains of a failure. `name` says where it went.
bool finish_output(struct output *output, const char *name);
