#include "symbolize/go.h"

#include "base/vec.h"

bool go_symbolize(const struct go_code *code, uint64_t address, bool with_source,
                  struct arena *arena, struct source_frame_list *frames) {
    if (!go_frames_at(code, address, arena, frames))
        return false;
    if (!with_source)
        vec_each (frame, frames)
            *frame = (struct source_frame){frame->function, .kind = frame->kind};
    return true;
}
