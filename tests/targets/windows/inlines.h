// Calls that are inlined from another file, in namespaces, classes and templates.
#pragma once

#include "system.h"

#define KEEP __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

extern volatile int sink;

namespace app {
namespace queue {

INLINE void announce() {
    unsigned written;
    WriteFile(GetStdHandle(-11), "ready\n", 6, &written, nullptr);
}

template <typename Count> class Waiter {
    Count rounds = 1;

  public:
    INLINE Count wait() {
        announce();
        Sleep(~0U); // line of app::queue::Waiter<int>::wait
        return rounds += sink;
    }
};

INLINE void drain() {
    Waiter<int> waiter;
    sink = waiter.wait(); // line of app::queue::drain
}

template <int Depth> INLINE int mix(int value) {
    for (int i = 0; i < sink; i++)
        value = value * 31 + sink;
    return mix<Depth - 1>(value) ^ sink;
}

template <> INLINE int mix<0>(int value) {
    return value + sink;
}

} // namespace queue

void park();
int churn(int value);
} // namespace app
