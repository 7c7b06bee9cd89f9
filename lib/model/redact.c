#include "model/redact.h"

#include "base/map.h"

static void remove_addresses(struct process *process) {
    vec_each (module, &process->modules)
        module->start = 0;
    vec_each (wait, &process->waits)
        wait->address = 0;
    process->crash.address = process->crash.has_address = false;
    // Numbers still tell which goroutines wait on the same thing.
    struct map numbers = {0};
    vec_each (goroutine, &process->goroutines) {
        if (goroutine->wait_address && !map_get(&numbers, goroutine->wait_address))
            map_put(&numbers, goroutine->wait_address, numbers.count + 1);
        goroutine->wait_address = map_get(&numbers, goroutine->wait_address);
    }
    map_free(&numbers);
    vec_each (location, &process->locations) {
        location->address = 0;
        location->hides_address = true;
    }
}

static void remove_data(struct process *process) {
    vec_each (module, &process->modules)
        module->path = path_base(module->path);
    vec_each (traits, &process->goroutine_traits)
        traits->label_count = 0;
    vec_each (wait, &process->waits) {
        wait->texts[WAIT_PATH] = wait->texts[WAIT_PEER] = wait->texts[WAIT_OWNER_NAME] = NULL;
        wait->duration = 0;
    }
    // V8 names the code of a regular expression by its pattern.
    static const struct source_frame pattern = {"RegExp"};
    vec_each (location, &process->locations)
        if (location->frames.count &&
            starts_with(location->frames.items->function ?: "", "RegExp:"))
            location->frames = (struct source_frames){&pattern, 1};
    process->notes.count = 0; // they name files
}

void process_redact(struct process *process, unsigned rights) {
    if (!(rights & RIGHT_ADDRESSES))
        remove_addresses(process);
    if (!(rights & RIGHT_DATA))
        remove_data(process);
    if (!(rights & RIGHT_KERNEL_FRAMES))
        vec_each (wait, &process->waits)
            wait->texts[WAIT_KERNEL_FRAMES] = NULL;
}
