#include "report/text/fold.h"

enum { PERIOD_MAX = 128, TIMES_MIN = 3 };

struct fold fold_at(const uint32_t *frames, size_t count) {
    struct fold best = {1, 1};
    for (size_t period = 1; period <= PERIOD_MAX && period * TIMES_MIN <= count; period++) {
        size_t end = period;
        while (end < count && frames[end] == frames[end - period])
            end++;
        if (end >= period * TIMES_MIN && end - end % period > best.period * best.times)
            best = (struct fold){period, end / period};
    }
    return best;
}
