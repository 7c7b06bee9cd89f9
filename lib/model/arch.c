#include "model/arch.h"

const struct arch *arch_of_elf(uint16_t machine, size_t word_size) {
    static const struct arch *const all[] = {&arch_x86_64};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == machine && all[i]->word_size == word_size)
            return all[i];
    return NULL;
}
