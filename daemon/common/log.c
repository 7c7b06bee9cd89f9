#include "daemon/common/log.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/io.h"

enum { REFUSALS_PER_SECOND = 100 };

static size_t lost;

static void write_line(const char *format, va_list arguments) {
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, 0) != 1) {
        lost++;
        return;
    }
    struct buffer line = {0};
    if (lost)
        buffer_format(&line, "stackpeekd: %zu lines were not logged\n", lost);
    lost = 0;
    buffer_text(&line, "stackpeekd: ");
    escape_message(&line, format, arguments);
    line.count = MIN(line.count, PIPE_BUF); // a pipe that has room takes so much at once
    *vec_last(&line) = '\n';
    write_all(STDERR_FILENO, line.items, line.count);
    vec_free(&line);
}

void log_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void log_refusal(const char *format, ...) {
    static int64_t second, count;
    int64_t now = clock_now() / SECOND;
    count = now == second ? count + 1 : 1;
    second = now;
    va_list arguments;
    va_start(arguments, format);
    if (count <= REFUSALS_PER_SECOND)
        write_line(format, arguments);
    else
        lost++;
    va_end(arguments);
}
