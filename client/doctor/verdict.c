#include "client/doctor/verdict.h"

#include "base/escape.h"

void say(const struct pen *pen, enum verdict verdict, const char *format, ...) {
    static const char *const marks[] = {"ok    ", "gap   ", "FAIL  ", "      fix: "};
    pen_write(pen, verdict == VERDICT_OK ? STYLE_RUNNING : STYLE_WARNING, marks[verdict]);
    va_list arguments;
    va_start(arguments, format);
    escape_message(pen->out, format, arguments);
    va_end(arguments);
}
