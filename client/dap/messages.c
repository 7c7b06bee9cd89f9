#include "client/dap/messages.h"

#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/io.h"

#define HEADER_SIZE_MAX (4 * KIB)
#define MESSAGE_SIZE_MAX (16 * MIB)
#define OUTPUT_HELD_MAX (64 * KIB)

bool conversation_flush(struct conversation *conversation) {
    bool ok = write_all(STDOUT_FILENO, conversation->output.items, conversation->output.count);
    conversation->output.count = 0;
    return ok;
}

static bool read_more(struct conversation *conversation) {
    buffer_drop(&conversation->input, conversation->taken);
    conversation->taken = 0;
    return conversation_flush(conversation) &&
           read_some(STDIN_FILENO, &conversation->input, 64 * KIB) > 0;
}

static struct bytes unread(const struct conversation *conversation) {
    return bytes_from(buffer_bytes(&conversation->input), conversation->taken);
}

// The header ends with an empty line, which stops every search here.
static bool parse_length(const char *header, size_t *length, struct error *error) {
    static const char name[] = "Content-Length:";
    for (const char *line = header; *line != '\r'; line = (const char *)rawmemchr(line, '\n') + 1) {
        if (strncasecmp(line, name, sizeof name - 1) != 0)
            continue;
        const char *digits = line + sizeof name - 1;
        digits += strspn(digits, " \t");
        *length = strtoull(digits, NULL, 10);
        return (isdigit((unsigned char)*digits) && *length <= MESSAGE_SIZE_MAX) ||
               fail(error, "a message's Content-Length must be a number up to %zu",
                    MESSAGE_SIZE_MAX);
    }
    return fail(error, "a message has no Content-Length header");
}

static enum arrival ending(const struct conversation *conversation, struct error *error) {
    error_set(error, ERROR_BAD_REQUEST, "the input ended in the middle of a message");
    return unread(conversation).size ? ENDED_MALFORMED : ENDED;
}

enum arrival message_receive(struct conversation *conversation, json_t **message,
                             struct error *error) {
    const uint8_t *end = NULL;
    struct bytes header;
    while (!(header = bytes_slice(unread(conversation), 0, HEADER_SIZE_MAX)).size ||
           !(end = memmem(header.data, header.size, "\r\n\r\n", 4))) {
        if (header.size == HEADER_SIZE_MAX) {
            error_set(error, ERROR_BAD_REQUEST, "the input is not the Debug Adapter Protocol");
            return ENDED_MALFORMED;
        }
        if (!read_more(conversation))
            return ending(conversation, error);
    }
    size_t header_size = (size_t)(end + 4 - header.data), length = 0;
    if (!parse_length((const char *)header.data, &length, error))
        return ENDED_MALFORMED;
    while (unread(conversation).size < header_size + length)
        if (!read_more(conversation))
            return ending(conversation, error);
    json_error_t problem;
    *message =
        json_loadb((const char *)unread(conversation).data + header_size, length, 0, &problem);
    conversation->taken += header_size + length;
    if (!*message)
        error_set(error, ERROR_BAD_REQUEST, "malformed message: %s", problem.text);
    return *message ? ARRIVED : ARRIVED_MALFORMED;
}

// Takes over `head`, the members before the body.
static void send_message(struct conversation *conversation, struct buffer *head,
                         struct bytes body) {
    struct buffer *out = &conversation->output;
    put_number(head, "seq", ++conversation->last_seq);
    buffer_text(head, ",\"body\":{");
    buffer_format(out, "Content-Length: %zu\r\n\r\n{", head->count + body.size + 3);
    buffer_add(out, head->items, head->count);
    buffer_add(out, body.data, body.size);
    buffer_text(out, "}}");
    vec_free(head);
    if (out->count > OUTPUT_HELD_MAX)
        conversation_flush(conversation);
}

void send_response(struct conversation *conversation, json_int_t request_seq, const char *command,
                   const struct error *error, struct bytes body) {
    struct buffer head = {0}, details = {0};
    buffer_format(&head, "\"type\":\"response\",\"request_seq\":%" JSON_INTEGER_FORMAT,
                  request_seq);
    put_text(&head, "command", command);
    buffer_text(&head, error ? ",\"success\":false" : ",\"success\":true");
    if (error) {
        put_text(&head, "message", error->message);
        // As a variable, so that braces in it are not taken for a format's.
        buffer_format(&details, "\"error\":{\"id\":%d,\"format\":\"{_reason}\",\"variables\":{",
                      error->code + 1);
        put_text(&details, "_reason", error->message);
        buffer_text(&details, "}}");
    }
    send_message(conversation, &head, error ? buffer_bytes(&details) : body);
    vec_free(&details);
}

void send_event(struct conversation *conversation, const char *event, struct bytes body) {
    struct buffer head = {0};
    put_text(&head, "type", "event");
    put_text(&head, "event", event);
    send_message(conversation, &head, body);
}

static void separate(struct buffer *out) {
    if (out->count && *vec_last(out) != '{' && *vec_last(out) != '[')
        buffer_char(out, ',');
}

void put_key(struct buffer *out, const char *key) {
    separate(out);
    buffer_char(out, '"');
    buffer_text(out, key);
    buffer_text(out, "\":");
}

void put_text(struct buffer *out, const char *key, const char *text) {
    put_key(out, key);
    escape_for_json(out, text);
}

void put_number(struct buffer *out, const char *key, uint64_t number) {
    put_key(out, key);
    buffer_decimal(out, number);
}

void put_address(struct buffer *out, const char *key, uint64_t address) {
    put_key(out, key);
    buffer_format(out, "\"0x%jx\"", (uintmax_t)address);
}

void put_true(struct buffer *out, const char *key) {
    put_key(out, key);
    buffer_text(out, "true");
}

void open_list(struct buffer *out, const char *key) {
    put_key(out, key);
    buffer_char(out, '[');
}

void open_item(struct buffer *out) {
    separate(out);
    buffer_char(out, '{');
}

uint64_t get_number(const json_t *arguments, const char *key) {
    return (uint64_t)MAX(json_integer_value(json_object_get(arguments, key)), 0);
}

const char *get_text(const json_t *arguments, const char *key) {
    return json_string_value(json_object_get(arguments, key));
}
