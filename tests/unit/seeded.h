// cmocka, and numbers that are random but the same in every run.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail // base/error.h has its own

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline uint64_t any_number(void) {
    static uint64_t seed = 0x5eed;
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return seed ^ seed >> 29;
}

static inline uint64_t number_below(uint64_t limit) {
    return (any_number() >> 16) % limit;
}
