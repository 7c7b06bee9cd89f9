#include "target/target.h"

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address) {
    size_t below = COUNT_UP_TO(mappings->all.items, mappings->all.count, start, address);
    const struct mapping *mapping = below ? &mappings->all.items[below - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

void mappings_free(struct mappings *mappings) {
    vec_free(&mappings->all);
    vec_free(&mappings->paths);
}

size_t undeleted_length(const char *path) {
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), kept = length - MIN(length, sizeof mark - 1);
    return strcmp(path + kept, mark) == 0 ? kept : length;
}

void survey_free(struct survey *survey) {
    vec_free(&survey->tids);
    mappings_free(&survey->mappings);
}
