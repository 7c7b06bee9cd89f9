#include "snapshot/stacks/view.h"

#include "snapshot/stacks/census.h"

void view_init(struct process_view *view, struct target *target, struct module_cache *modules,
               uint64_t search_key) {
    view->target = target;
    view->space =
        (struct address_space){.target = target, .cache = modules, .search_key = search_key};
    view->unwinder.space = &view->space;
}

static void free_threads(struct process_view *view) {
    vec_each (record, &view->threads)
        vec_free(&record->trace.frames);
    vec_free(&view->threads);
    map_free(&view->thread_index);
}

void view_drop_census(struct process_view *view) {
    census_free(view->census);
    view->census = NULL;
}

void view_free(struct process_view *view) {
    view_drop_census(view);
    free_threads(view);
    frame_table_free(&view->frame_table);
    unwinder_forget_all(&view->unwinder);
    perf_map_free(&view->perf_map);
    address_space_free(&view->space);
}

size_t view_size(const struct process_view *view) {
    size_t slots = view->thread_index.capacity + view->frame_table.ids.capacity +
                   view->unwinder.sites.capacity;
    size_t size = slots * sizeof(struct map_slot) + view->unwinder.arena.total +
                  view->space.arena.total + perf_map_size(&view->perf_map) +
                  view->frame_table.frames.capacity * sizeof(struct frame) +
                  view->space.mappings.all.capacity * sizeof(struct mapping) +
                  view->space.mappings.paths.capacity;
    vec_each (record, &view->threads)
        size += sizeof *record + record->trace.frames.capacity * sizeof(uint32_t);
    vec_each (loaded, &view->space.loaded)
        size += (*loaded)->owns_module ? module_size((*loaded)->module) : 0;
    return size;
}

struct thread_record *view_thread(const struct process_view *view, pid_t tid) {
    size_t found = map_get(&view->thread_index, (uint64_t)tid);
    return found ? &view->threads.items[found - 1] : NULL;
}

static void replace_threads(struct process_view *view, const struct survey *survey) {
    __typeof__(view->threads) threads = {0};
    vec_reserve(&threads, survey->tids.count);
    vec_each (tid, &survey->tids) {
        struct thread_record *known = view_thread(view, *tid);
        vec_push(&threads, known ? *known : (struct thread_record){.thread.tid = *tid});
        if (known)
            known->trace = (struct trace){0};
    }
    free_threads(view);
    view->threads = threads;
    for (size_t i = 0; i < threads.count; i++)
        map_put(&view->thread_index, (uint64_t)threads.items[i].thread.tid, i + 1);
}

void view_adopt_survey(struct process_view *view, struct survey *survey) {
    memcpy(view->name, survey->name, sizeof view->name);
    replace_threads(view, survey);
    if (survey->has_mappings && !address_space_update(&view->space, &survey->mappings)) {
        unwinder_forget_all(&view->unwinder);
        vec_each (record, &view->threads)
            record->stamp = 0;
    }
}

bool view_survey(struct process_view *view, struct error *error) {
    struct survey survey = {0};
    bool ok = view->target->survey(view->target, &survey, error);
    if (ok)
        view_adopt_survey(view, &survey);
    survey_free(&survey);
    return ok;
}

bool view_restamp(struct process_view *view) {
    size_t count = view->threads.count;
    struct thread_record *records = view->threads.items;
    struct thread_stamp *stamps = NEW_ARRAY(struct thread_stamp, count);
    for (size_t i = 0; i < count; i++) {
        stamps[i] = (struct thread_stamp){.tid = records[i].thread.tid, .stamp = records[i].stamp};
        memcpy(stamps[i].name, records[i].thread.name, sizeof stamps[i].name);
    }
    bool any_changed = view->target->restamp(view->target, stamps, count);
    for (size_t i = 0; i < count; i++) {
        records[i].stamp = stamps[i].stamp;
        memcpy(records[i].thread.name, stamps[i].name, sizeof stamps[i].name);
    }
    free(stamps);
    return any_changed;
}
