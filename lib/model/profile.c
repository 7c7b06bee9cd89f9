#include "model/profile.h"

#include <inttypes.h>

#include "base/buffer.h"

// One process on its way into a profile.
struct merge {
    struct profile *profile;
    const struct process *process;
    uint32_t *locations; // the profile's index + 1, by the process's index
    struct buffer key;
};

static uint32_t string_of(struct profile *profile, const char *text) {
    return intern(&profile->strings, text, text ? strlen(text) : 0);
}

static const char *keep_text(struct profile *profile, const char *text) {
    return text ? profile_string(profile, string_of(profile, text)) : NULL;
}

static uint32_t add_module(struct merge *merge, const struct location *location) {
    struct profile *profile = merge->profile;
    const struct module_info *module = &merge->process->modules.items[location->module - 1];
    uint32_t key[] = {string_of(profile, module->path), string_of(profile, module->build_id)};
    uint32_t index = intern(&profile->module_keys, key, sizeof key);
    // A made-up place serves where the caller may not see the real one.
    uint64_t made_up = (uint64_t)(index + 1) << 36;
    if (index == profile->modules.count)
        vec_push(&profile->modules,
                 {key[0], key[1], location->hides_address ? made_up : module->start,
                  location->hides_address ? made_up : location->address - location->offset});
    return index + 1;
}

// With no name to go by, this says where to look.
static uint32_t name_by_address(struct profile *profile, const struct location *location) {
    struct buffer name = {0};
    if (location->module)
        buffer_format(&name, "%s+0x%" PRIx64, profile_module_name(profile, location->module),
                      location->offset);
    else
        buffer_text(&name, "[unknown]");
    uint32_t string = string_of(profile, buffer_string(&name));
    vec_free(&name);
    return string;
}

static struct profile_location keep_location(struct profile *profile, struct location location) {
    size_t count = location.frames.count;
    struct source_frame *frames =
        arena_copy(&profile->arena, location.frames.items, count * sizeof *frames);
    uint32_t *names = ARENA_NEW(&profile->arena, uint32_t, MAX(count, 1));
    for (size_t i = 0; i < count; i++) {
        frames[i].function = keep_text(profile, frames[i].function);
        frames[i].file = keep_text(profile, frames[i].file);
        names[i] = string_of(profile, frames[i].function);
    }
    for (size_t i = 0; i < MAX(count, 1); i++)
        names[i] = names[i] ?: name_by_address(profile, &location);
    location.frames.items = frames;
    if (location.module)
        location.address = location.offset + profile->modules.items[location.module - 1].bias;
    return (struct profile_location){location, names, MAX(count, 1)};
}

static uint32_t add_location(struct merge *merge, struct location location) {
    struct profile *profile = merge->profile;
    location.module = location.module ? add_module(merge, &location) : 0;
    // Generated code can have another name at the same address.
    uint64_t key[] = {
        location.module ? location.offset : location.address, location.module, location.method,
        location.frames.count ? string_of(profile, location.frames.items->function) : 0};
    uint32_t index = intern(&profile->location_keys, key, sizeof key);
    if (index == profile->locations.count)
        vec_push(&profile->locations, keep_location(profile, location));
    return index;
}

static uint32_t add_stack(struct merge *merge, const struct stack *stack) {
    struct profile *profile = merge->profile;
    merge->key.count = 0;
    uint32_t *key = buffer_extend(&merge->key, (stack->depth + 1) * sizeof *key);
    for (size_t i = 0; i < stack->depth; i++) {
        uint32_t *known = &merge->locations[stack->locations[i]];
        if (!*known)
            *known = 1 + add_location(merge, merge->process->locations.items[stack->locations[i]]);
        key[i] = *known - 1;
    }
    key[stack->depth] = stack->end;
    uint32_t index = intern(&profile->stack_keys, key, merge->key.count);
    if (index == profile->stacks.count)
        vec_push(&profile->stacks, {(const uint32_t *)profile->stack_keys.values.items[index].data,
                                    stack->depth, stack->end});
    return index;
}

// Whether `table` has the key, or has room for it.
static bool admit(struct intern_table *table, size_t limit, const void *key, size_t size) {
    if (table->values.count >= limit)
        return intern_has(table, key, size);
    intern(table, key, size);
    return true;
}

static uint32_t name_of(struct profile *profile, const char *name) {
    bool has_room = admit(&profile->thread_names, PROFILE_NAMES_MAX, name, strlen(name));
    return string_of(profile, !has_room ? "[other]" : *name ? name : "[unnamed]");
}

static void add_sample(struct merge *merge, uint32_t stack, struct profile_labels labels,
                       uint64_t count) {
    struct profile *profile = merge->profile;
    labels.pid = merge->process->pid;
    labels.process = name_of(profile, merge->process->name);
    uint64_t owner[] = {(uint64_t)labels.pid, (uint64_t)labels.tid, labels.goroutine};
    if (!admit(&profile->owners, PROFILE_IDS_MAX, owner, sizeof owner))
        labels.goroutine = labels.pid = labels.tid = 0;
    struct {
        struct profile_labels labels;
        uint64_t stack;
    } key = {labels, stack};
    uint32_t index = intern(&profile->sample_keys, &key, sizeof key);
    if (index == profile->samples.count)
        vec_push(&profile->samples, {labels, stack});
    profile->samples.items[index].count += count;
    profile->total += count;
    profile->has_several_programs |= labels.process != profile->samples.items->labels.process;
}

static uint64_t add_own_labels(struct merge *merge, const struct goroutine_traits *traits) {
    merge->key.count = 0;
    for (size_t i = 0; i < traits->label_count; i++) {
        uint32_t pair[] = {string_of(merge->profile, traits->labels[i].key),
                           string_of(merge->profile, traits->labels[i].value)};
        buffer_add(&merge->key, pair, sizeof pair);
    }
    return traits->label_count
               ? 1 + intern(&merge->profile->own_labels, merge->key.items, merge->key.count)
               : 0;
}

// Notes the threads that they run on, which are then not counted again.
static void add_goroutines(struct merge *merge, const struct stack *stack, uint32_t index,
                           struct map *hosts) {
    struct profile *profile = merge->profile;
    struct profile_labels labels = {0};
    const struct goroutine *all = merge->process->goroutines.items + stack->first_goroutine;
    for (size_t i = 0; i < stack->goroutine_count; i++) {
        const struct goroutine_traits *traits = goroutine_traits_of(merge->process, &all[i]);
        if (!i || all[i].traits != all[i - 1].traits)
            labels = (struct profile_labels){
                .state = string_of(profile, goroutine_state_name(traits->state)),
                .wait = string_of(profile, traits->wait_reason),
                .own = add_own_labels(merge, traits)};
        labels.goroutine = all[i].id;
        labels.tid = all[i].tid;
        if (all[i].tid)
            map_put(hosts, (uint64_t)all[i].tid, true);
        add_sample(merge, index, labels, 1);
    }
}

static void add_owners(struct merge *merge, const struct stack *stack) {
    struct profile *profile = merge->profile;
    uint32_t index = add_stack(merge, stack);
    struct map hosts = {0};
    if (stack->goroutine_count)
        add_goroutines(merge, stack, index, &hosts);
    for (size_t i = 0; i < stack->thread_count; i++) {
        const struct thread *thread = &merge->process->threads.items[stack->first_thread + i];
        struct profile_labels labels = {.tid = thread->tid,
                                        .thread = name_of(profile, thread->name),
                                        .state =
                                            string_of(profile, thread_state_name(thread->state)),
                                        .wait = string_of(profile, thread->syscall_name)};
        if (!map_get(&hosts, (uint64_t)thread->tid))
            add_sample(merge, index, labels, thread->samples ?: 1);
    }
    map_free(&hosts);
}

void profile_add(struct profile *profile, const struct process *process) {
    const struct sampling *sampling = &process->sampling;
    int64_t start = process->time;
    profile->start = profile->start ? MIN(profile->start, start) : start;
    profile->end = MAX(profile->end, (int64_t)((uint64_t)start + (uint64_t)sampling->duration));
    profile->sampling = (struct sampling){
        .period = sampling->period,
        .duration = (int64_t)((uint64_t)profile->sampling.duration + (uint64_t)sampling->duration),
        .ticks = profile->sampling.ticks + sampling->ticks,
        .on_cpu = sampling->on_cpu};
    string_of(profile, "");
    vec_each (note, &process->notes)
        admit(&profile->notes, PROFILE_NAMES_MAX, *note, strlen(*note));
    struct merge merge = {profile, process, NEW_ARRAY(uint32_t, process->locations.count)};
    vec_each (stack, &process->stacks)
        add_owners(&merge, stack);
    free(merge.locations);
    vec_free(&merge.key);
}

void profile_add_failure(struct profile *profile, const struct failure *failure) {
    char *note = alloc_format("process %d is missing: %s", failure->pid, failure->error.message);
    admit(&profile->notes, PROFILE_NAMES_MAX, note, strlen(note));
    free(note);
}

void profile_free(struct profile *profile) {
    struct intern_table *tables[] = {
        &profile->strings,       &profile->notes,        &profile->module_keys,
        &profile->location_keys, &profile->stack_keys,   &profile->sample_keys,
        &profile->owners,        &profile->thread_names, &profile->own_labels};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_free(tables[i]);
    vec_free(&profile->modules);
    vec_free(&profile->locations);
    vec_free(&profile->stacks);
    vec_free(&profile->samples);
    arena_free(&profile->arena);
    *profile = (struct profile){0};
}
