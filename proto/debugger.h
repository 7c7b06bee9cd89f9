// A debugger's requests and their answers. Both ends work on the wire's own structs.
#pragma once

#include "base/error.h"
#include "model/registers.h"
#include "model/request.h"
#include "proto/response.h"
#include "proto/stackpeek.pb-c.h"

// protoc-c's names, in short: WIRE(Page) page = WIRE_INIT(PAGE);
#define WIRE(type) Stackpeek__V1__##type
#define WIRE_INIT(TYPE) STACKPEEK__V1__##TYPE##__INIT
#define SUBJECT(NAME) STACKPEEK__V1__DEBUGGER_REQUEST__SUBJECT_##NAME
#define ACTION(NAME) STACKPEEK__V1__DEBUGGER_REQUEST__ACTION_##NAME
#define NAMING(NAME) STACKPEEK__V1__DEBUGGER_REQUEST__NAMING__##NAME
#define RESPONSE_BODY(NAME) STACKPEEK__V1__RESPONSE__BODY_##NAME

enum { GIVEN_RANGES_MAX = 64, VARIABLE_PATH_MAX = 256, VARIABLES_PAGE_MAX = 10000 };
#define MEMORY_READ_MAX (4 * MIB)
#define DEFAULT_LIFETIME (600 * SECOND)
#define LIFETIME_MAX (24 * 3600 * SECOND)

// Checks it, and fills in what a snapshot's request has too.
bool debugger_request_decode(const WIRE(DebuggerRequest) *message, struct request *request,
                             struct error *error);
// Those that it needs to its subject.
unsigned debugger_rights_needed(const WIRE(DebuggerRequest) *message,
                                const struct request *request);

// NULL if it is empty.
const char *wire_text(struct arena *arena, ProtobufCBinaryData bytes);
// A view of `text`, which may be NULL.
ProtobufCBinaryData wire_bytes(const char *text);

// `message` may be NULL. Those beyond `count` are left out.
void registers_decode(const WIRE(Registers) *message, unsigned count, struct registers *registers);
WIRE(Registers) *registers_encode(const struct registers *registers, unsigned count,
                                  struct arena *arena);
