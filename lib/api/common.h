// What all public functions share: taking turns, surviving a lack of memory, and reporting errors.
#pragma once

#include <pthread.h>
#include <stackpeek.h>

#include "base/alloc.h"
#include "model/frame.h"
#include "model/registers.h"
#include "model/request.h"

// A zeroed one is ready.
struct guard {
    pthread_mutex_t lock;
    bool is_broken; // memory ran out in the middle of a change
};

struct guarded_call {
    struct guard *guard;
    jmp_buf rescue, *outer_rescue;
    int cancel_state;
    struct error error;
};

// False if the object is broken. Either way guard_leave must follow.
bool guard_enter(struct guarded_call *call, struct guard *guard);
void guard_break(struct guarded_call *call);
void guard_leave(struct guarded_call *call, bool has_failed, stackpeek_error *error);

// Calls `function(…, struct error *)` under the guard. It gives zero on failure.
#define GUARDED(guard, public_error, function, ...)                                 \
    ({                                                                              \
        struct guarded_call call_;                                                  \
        volatile __typeof__(function(__VA_ARGS__ __VA_OPT__(, ) NULL)) result_ = 0; \
        if (guard_enter(&call_, guard)) {                                           \
            if (setjmp(call_.rescue))                                               \
                guard_break(&call_);                                                \
            else                                                                    \
                result_ = function(__VA_ARGS__ __VA_OPT__(, ) & call_.error);       \
        }                                                                           \
        guard_leave(&call_, !result_, public_error);                                \
        result_;                                                                    \
    })

// For a function that makes a new object.
#define NO_GUARD (&(struct guard){PTHREAD_MUTEX_INITIALIZER})

// `*options` is made to point to the defaults if it is NULL. The lists live in `arena`.
bool request_of_options(const stackpeek_options **options, struct arena *arena,
                        struct request *request, struct error *error);
// NULL stays NULL.
char *absolute_path(struct arena *arena, const char *path);

void export_registers(const struct registers *registers, stackpeek_registers *out);
// The strings are not copied.
stackpeek_symbol *export_symbols(struct arena *arena, struct source_frames frames);
