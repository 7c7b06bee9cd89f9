// The text of /proc: maps, stat, syscall, schedstat and status.
#include "target/live/kernel/procfs.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = memcpy(alloc_zeroed(size + 1, 1), data, size);
    struct mappings mappings = {0};
    parse_maps(text, &mappings);
    vec_each (mapping, &mappings.all) {
        if (mappings_find(&mappings, mapping->start) != mapping)
            abort(); // they must be in order, apart, and not empty
        undeleted_length(mapping_path(&mappings, mapping));
    }
    mappings_free(&mappings);
    struct proc_stat stat;
    if (parse_stat(text, &stat))
        use_text(stat.name);
    parse_syscall(text, &(struct proc_syscall){0});
    parse_stamp(text);
    status_inner_id(text);
    status_mask(text, "SigBlk");
    status_ids(text, "Uid", (unsigned[3]){0});
    free(text);
    return 0;
}
