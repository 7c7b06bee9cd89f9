#include "base/duration.h"

#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/util.h"

#define TEN_YEARS (SECOND * 3600 * 24 * 3650)

bool duration_parse(const char *text, int64_t *span) {
    static const struct {
        const char *name;
        int64_t span;
    } units[] = {
        {"", SECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units) && number > 0; i++)
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0) {
            *span = (int64_t)MIN(number * (double)units[i].span, (double)TEN_YEARS) ?: 1;
            return true;
        }
    return false;
}
