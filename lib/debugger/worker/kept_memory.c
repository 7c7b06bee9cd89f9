#include "debugger/worker/kept_memory.h"

enum { PAGE = 4096, POINTEE_SIZE = 256, POINTER_LEVELS = 3, LOWEST_ADDRESS = 0x10000 };
#define MODULE_DATA_MAX (256 * KIB)
// In pages: all that are read, and those of them for modules' data.
enum { PAGES_MAX = 4096, DATA_PAGES_MAX = 1024, POINTEES_MAX = 200000 };

void kept_memory_add_stack(struct kept_memory *kept, struct memory_range range) {
    range.bytes.data = arena_copy(&kept->stack_storage, range.bytes.data, range.bytes.size);
    vec_push(&kept->stacks, range);
}

void kept_memory_drop_stacks(struct kept_memory *kept, struct stack_span span) {
    for (size_t i = 0; i < span.count; i++)
        kept->stacks.items[span.first + i] = (struct memory_range){0};
}

struct harvest {
    struct kept_memory *kept;
    struct address_space *space;
    struct map wanted_pages, pointees;
    VEC(struct memory_read) reads; // those of this level
    VEC(uint64_t) found;           // the same
};

static void want_page(struct harvest *harvest, uint64_t address, size_t limit) {
    address -= address % PAGE;
    if (harvest->wanted_pages.count >= limit || map_get(&harvest->wanted_pages, address))
        return;
    map_put(&harvest->wanted_pages, address, true);
    vec_push(&harvest->reads, {address, arena_alloc(&harvest->kept->page_storage, 1, PAGE), PAGE});
}

// Mapped files are left alone: reading one could mean waiting for a disk or a network.
static void want_pointee(struct harvest *harvest, uint64_t address) {
    if (harvest->pointees.count == POINTEES_MAX)
        return;
    const struct mapping *mapping = mappings_find(&harvest->space->mappings, address);
    if (!mapping || mapping->inode || !(mapping->access & MAPPING_WRITE) ||
        map_get(&harvest->pointees, address))
        return;
    map_put(&harvest->pointees, address, true);
    vec_push(&harvest->found, address);
    want_page(harvest, address, PAGES_MAX);
    want_page(harvest, MIN(address + POINTEE_SIZE, mapping->end) - 1, PAGES_MAX);
}

static void scan(struct harvest *harvest, struct memory_range range) {
    size_t word = harvest->space->target->arch->word_size;
    struct cursor cursor = cursor_at(range.bytes, -range.address % word);
    while (cursor_left(&cursor) >= word) {
        uint64_t value = word == 8 ? cursor_u64(&cursor) : cursor_u32(&cursor);
        if (value >= LOWEST_ADDRESS && !range_holds(&range, value, 1))
            want_pointee(harvest, value);
    }
}

static void want_module_data(struct harvest *harvest, const struct loaded_module *loaded) {
    vec_each (segment, &loaded->module->image->segments) {
        uint64_t start = segment->address + loaded->bias;
        uint64_t end = start + MIN(segment->memory_size, MODULE_DATA_MAX);
        if (segment->type == PT_LOAD && segment->flags & PF_W)
            for (uint64_t at = start - start % PAGE; at < end; at += PAGE)
                want_page(harvest, at, DATA_PAGES_MAX);
    }
}

static void read_wanted(struct harvest *harvest) {
    struct target *target = harvest->space->target;
    target->read(target, harvest->reads.items, harvest->reads.count);
    vec_each (read, &harvest->reads)
        if (read->size == PAGE)
            map_put_pointer(&harvest->kept->pages, read->address, read->out);
    harvest->reads.count = 0;
}

static void scan_found(struct harvest *harvest) {
    __typeof__(harvest->found) found = harvest->found;
    harvest->found = (__typeof__(found)){0};
    vec_each (address, &found) {
        struct bytes page = {map_get_pointer(&harvest->kept->pages, *address / PAGE * PAGE), PAGE};
        if (page.data)
            scan(harvest,
                 (struct memory_range){*address, bytes_slice(page, *address % PAGE, POINTEE_SIZE)});
    }
    vec_free(&found);
}

void kept_memory_read_pages(struct kept_memory *kept, struct address_space *space,
                            const uint64_t *roots, size_t root_count) {
    map_free(&kept->pages);
    arena_free(&kept->page_storage);
    struct harvest harvest = {kept, space};
    vec_each (loaded, &space->loaded)
        if ((*loaded)->module)
            want_module_data(&harvest, *loaded);
    for (size_t i = 0; i < root_count; i++)
        want_pointee(&harvest, roots[i]);
    vec_each (stack, &kept->stacks)
        scan(&harvest, *stack);
    for (int level = 1; level <= POINTER_LEVELS && clock_now() < space->target->deadline; level++) {
        read_wanted(&harvest);
        if (level < POINTER_LEVELS)
            scan_found(&harvest);
    }
    map_free(&harvest.wanted_pages);
    map_free(&harvest.pointees);
    vec_free(&harvest.reads);
    vec_free(&harvest.found);
}

static struct bytes in_stacks(const struct kept_memory *kept, struct stack_span span,
                              uint64_t address, uint64_t *room) {
    for (size_t i = span.first; i < span.first + span.count; i++) {
        const struct memory_range *stack = &kept->stacks.items[i];
        if (range_holds(stack, address, 1))
            return bytes_slice(stack->bytes, address - stack->address, *room);
        if (stack->address > address)
            *room = MIN(*room, stack->address - address);
    }
    return (struct bytes){0};
}

static struct bytes in_files(const struct address_space *space, uint64_t address) {
    vec_each (at, &space->loaded) {
        const struct image *image = (*at)->module ? (*at)->module->image : NULL;
        const struct segment *segment =
            image ? image_segment_at(image, address - (*at)->bias) : NULL;
        if (segment && !(segment->flags & PF_W))
            return image_bytes_at(image, address - (*at)->bias);
    }
    return (struct bytes){0};
}

static struct bytes piece_at(const struct kept_memory *kept, const struct address_space *space,
                             struct stack_span preferred, uint64_t address, uint64_t room) {
    struct bytes piece = in_stacks(kept, preferred, address, &room);
    if (!piece.size)
        piece = in_stacks(kept, (struct stack_span){0, kept->stacks.count}, address, &room);
    struct bytes page = {map_get_pointer(&kept->pages, address / PAGE * PAGE), PAGE};
    if (!piece.size)
        piece = page.data ? bytes_slice(page, address % PAGE, PAGE) : in_files(space, address);
    return bytes_slice(piece, 0, room);
}

size_t kept_memory_read(const struct kept_memory *kept, struct address_space *space,
                        struct stack_span preferred, uint64_t address, void *out, size_t size) {
    size_t done = 0;
    for (struct bytes piece;
         done < size &&
         (piece = piece_at(kept, space, preferred, address + done, size - done)).size;
         done += piece.size)
        memcpy((char *)out + done, piece.data, piece.size);
    return done;
}

void kept_memory_free(struct kept_memory *kept) {
    vec_free(&kept->stacks);
    map_free(&kept->pages);
    arena_free(&kept->stack_storage);
    arena_free(&kept->page_storage);
}
