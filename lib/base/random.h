// Quick numbers that only need to look random (SplitMix64). Any state will do as a seed.
#pragma once

#include <stdint.h>

static inline uint64_t random_below(uint64_t *state, uint64_t limit) {
    uint64_t value = *state += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return (uint64_t)((unsigned __int128)(value ^ value >> 31) * limit >> 64);
}
