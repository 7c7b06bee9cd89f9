#include "daemon/config/ini_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <ini.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"

#define FILE_SIZE_MAX (16 * MIB)

struct reading {
    const struct ini_handlers *handlers;
    const char *rest;
    int line, section_line, failed_line;
    struct error error;
};

static char *normalise(char *word) {
    for (char *at = word; *at; at++)
        *at = *at == '-' ? '_' : (char)tolower((unsigned char)*at);
    return word;
}

static bool check(struct reading *reading, int line, bool ok) {
    if (!ok)
        reading->failed_line = line;
    return ok;
}

static bool end_section(struct reading *reading) {
    return !reading->section_line ||
           check(reading, reading->section_line,
                 reading->handlers->end_section(reading->handlers->context, &reading->error));
}

// inih does not report a section without keys, and cuts long names short.
static bool begin_section(struct reading *reading, const char *line) {
    char kind[INI_MAX_LINE], name[INI_MAX_LINE] = "", after = 0;
    const char *close = strchr(line, ']');
    if (!close || sscanf(line, "[ %199[^] \t] %199[^]]", kind, name) < 1 ||
        (sscanf(close, "] %c", &after) == 1 && after != ';'))
        return fail(&reading->error, "a section begins with a line such as [grant NAME]");
    for (size_t length = strlen(name); length && isblank((unsigned char)name[length - 1]);)
        name[--length] = 0;
    reading->section_line = reading->line;
    return reading->handlers->begin_section(reading->handlers->context, normalise(kind), name,
                                            &reading->error);
}

// Without its indentation, which inih would take for a continued value, and without a # comment.
static char *next_line(char *line, int size, void *context) {
    struct reading *reading = context;
    if (!*reading->rest || reading->failed_line)
        return NULL;
    const char *start = reading->rest + strspn(reading->rest, " \t");
    size_t whole = strcspn(start, "\r\n"), length = 0;
    reading->rest = start + whole + (starts_with(start + whole, "\r\n") ? 2 : start[whole] != 0);
    reading->line++;
    while (length < whole &&
           !(strchr("#;", start[length]) && (!length || isblank((unsigned char)start[length - 1]))))
        length++;
    if (!check(reading, reading->line,
               length + 3 <= (size_t)size ||
                   fail(&reading->error, "the line is over %d bytes; repeat the key instead",
                        size - 3)))
        return NULL;
    *(char *)mempcpy(line, start, length) = 0;
    if (*line == '[' &&
        !(end_section(reading) && check(reading, reading->line, begin_section(reading, line))))
        return NULL;
    return line;
}

static int take_pair(void *context, const char *section, const char *key, const char *value) {
    (void)section;
    struct reading *reading = context;
    char *word = normalise(alloc_format("%s", key));
    bool ok = !reading->section_line ? fail(&reading->error, "%s stands outside any section", key)
              : !*value              ? fail(&reading->error, "%s has no value", key)
                        : reading->handlers->take(reading->handlers->context, word, value,
                                                  &reading->error);
    free(word);
    return check(reading, reading->line, ok);
}

static bool read_text(const char *path, struct buffer *text, struct error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat file;
    bool ok = (fd >= 0 && fstat(fd, &file) == 0) || fail(error, "%s: %m", path);
    ok = ok && (S_ISREG(file.st_mode) || fail(error, "%s: not a regular file", path)) &&
         (!(file.st_mode & S_IWOTH) ||
          fail(error, "%s: anyone may write to it; run chmod o-w", path)) &&
         ((size_t)file.st_size <= FILE_SIZE_MAX || fail(error, "%s: larger than 16 MiB", path)) &&
         (read_to_end(fd, text) || fail(error, "%s: %m", path)) &&
         (strlen(buffer_string(text)) == text->count ||
          fail(error, "%s: it has zero bytes, as UTF-16 does; save it as UTF-8", path));
    close_fd(&fd);
    return ok;
}

bool ini_file_read(const char *path, const struct ini_handlers *handlers, struct error *error) {
    struct buffer text = {0};
    bool ok = read_text(path, &text, error);
    if (ok) {
        struct reading reading = {handlers, skip_byte_order_mark(text.items)};
        int first_bad = ini_parse_stream(next_line, &reading, take_pair, &reading);
        if (first_bad && first_bad != reading.failed_line)
            ok = fail(error, "%s:%d: expected KEY = VALUE or [SECTION]", path, first_bad);
        else if (reading.failed_line || !end_section(&reading))
            ok = fail(error, "%s:%d: %s", path, reading.failed_line, reading.error.message);
    }
    vec_free(&text);
    return ok;
}

bool ini_take_path(const char *key, const char *item, char **path, struct error *error) {
    if (*path)
        return fail(error, "%s takes one path, without commas", key);
    *path = alloc_format("%s", item);
    return *item == '/' || fail(error, "\"%s\" is not an absolute path", item);
}
