#include "go/archive.h"

#include <ar.h>
#include <stdlib.h>

// The first line names the system and then the architecture. 0 for one that is not known.
static uint8_t quantum_of(struct bytes contents) {
    static const struct {
        const char *name;
        uint8_t quantum;
    } architectures[] = {{" amd64 ", 1}, {" 386 ", 1}, {" arm64 ", 4}, {" arm ", 4}};
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (memmem(contents.data, MIN(contents.size, 40), architectures[i].name,
                   strlen(architectures[i].name)))
            return architectures[i].quantum;
    return 0;
}

// Lines of text come first, the last of which is an exclamation mark.
static bool find_object(struct bytes contents, struct go_member *member) {
    static const char header_end[] = "\n!\n\0go1";
    if (!bytes_start_with(contents, "go object "))
        return false;
    const uint8_t *end = memmem(contents.data, contents.size, header_end, sizeof header_end - 1);
    size_t offset = end ? (size_t)(end - contents.data) + strlen(header_end) : contents.size;
    member->quantum = quantum_of(contents);
    member->object = bytes_from(contents, offset);
    return true;
}

static struct bytes read_member(struct cursor *cursor, struct go_member *member) {
    const struct ar_hdr *header = (const void *)cursor_bytes(cursor, sizeof *header).data;
    if (!header || memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0) {
        cursor_fail(cursor);
        return (struct bytes){0};
    }
    memcpy(member->name, header->ar_name, sizeof header->ar_name);
    member->name[strcspn(member->name, " /")] = 0;
    char size[sizeof header->ar_size + 1] = {0};
    memcpy(size, header->ar_size, sizeof header->ar_size);
    struct bytes contents = cursor_bytes(cursor, strtoull(size, NULL, 10));
    cursor_bytes(cursor, MIN(contents.size % 2, cursor_left(cursor)));
    return contents;
}

bool go_member_next(struct cursor *cursor, struct go_member *member) {
    *member = (struct go_member){0};
    if (!bytes_start_with(cursor->bytes, ARMAG))
        return find_object(cursor_rest(cursor), member);
    if (!cursor->offset)
        cursor_bytes(cursor, SARMAG);
    while (cursor_left(cursor)) {
        struct bytes contents = read_member(cursor, member);
        // The package's export data has an object's header too.
        if (strcmp(member->name, "__.PKGDEF") != 0 && find_object(contents, member))
            return true;
    }
    return false;
}
