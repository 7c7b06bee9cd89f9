#include "report/json/addresses.h"

#include <inttypes.h>

#include "report/json/members.h"

void report_addresses_json_begin(struct output *output) {
    buffer_text(&output->text, JSON_OPENING ", \"addresses\": [");
}

void report_address_json(const struct location *location, const char *module, bool is_first,
                         struct output *output) {
    struct buffer *out = &output->text;
    next_item(out, is_first, " ");
    buffer_format(out, "{\"address\": \"0x%" PRIx64 "\", \"frames\": [", location->address);
    json_location(out, location, module, false);
    buffer_text(out, "]}");
    output_drain(output);
}

void report_addresses_json_end(struct output *output) {
    buffer_text(&output->text, "]}\n");
}
