#include "model/arch.h"

static const struct arch *const all[] = {&arch_x86_64};

const struct arch *arch_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(all[i]->name, name) == 0)
            return all[i];
    return NULL;
}

const struct arch *arch_of_elf(uint16_t machine, size_t word_size) {
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == machine && all[i]->word_size == word_size)
            return all[i];
    return NULL;
}
