#include "go/machine.h"

const struct go_machine *go_machine_of(const struct arch *arch) {
    static const struct go_machine *const all[] = {&go_machine_x86_64};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->arch == arch)
            return all[i];
    return NULL;
}
