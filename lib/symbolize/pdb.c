#include "symbolize/pdb.h"

#include "demangle/demangle.h"

void pdb_symbolize(struct pdb *pdb, uint64_t address, bool with_source, struct arena *arena,
                   struct source_frame_list *frames) {
    pdb_frames(pdb, address, with_source, frames);
    if (frames->count && vec_last(frames)->function)
        vec_last(frames)->function = undecorate(arena, vec_last(frames)->function);
}
