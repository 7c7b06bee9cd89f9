// What a worker and a capturer say to each other. Both are the same build on the same machine, so
// structs travel as they are. The capturer checks all that it receives.
#pragma once

#include "target/target.h"

// A capturer serves two channels, each on its own thread, so that a worker can ask for files in the
// middle of a look, and for the threads' states when a look is stuck.
enum { CHANNEL_THREADS, CHANNEL_FILES, CHANNEL_COUNT };

enum message_kind {
    // On CHANNEL_THREADS.
    ASK_SURVEY,  // ANSWER_THREADS, then ANSWER_MAPPINGS; ANSWER_ERROR may replace either
    ASK_RESTAMP, // thread_stamp[] both ways; `value` says whether any changed
    ASK_LOOK,    // look_head, look[]; any number of ANSWER_COPIES, then ANSWER_DONE with the pause
    ASK_THAW,    // the reply to ANSWER_FROZEN
    ASK_SAME_PROGRAM, // `value` says
    ASK_MEMORY,  // a descriptor of it may come with the answer; `value` is how far its clock is
                 // ahead
    ASK_SAMPLES, // sample_plan, look[]; the first starts the sampler; the answer is a sample_batch
    // On CHANNEL_FILES.
    ASK_STATES,       // as ASK_LOOK, touching no memory
    ASK_READ,         // read_span[]; the spans as far as they could be read, then their bytes
    ASK_OPEN_MAPPING, // `value` is an address; a descriptor comes with the answer
    ASK_OPEN_PATH,    // `value` is the scope, the body the path
    ASK_INQUIRE,      // inquiry[]; packed findings
    ANSWER_DONE,
    ANSWER_ERROR,    // struct error; `value` says that the credentials have changed
    ANSWER_THREADS,  // the name, pid_t[]
    ANSWER_MAPPINGS, // arch_head, `value` mappings, then their paths
    ANSWER_COPIES,   // `value` times: a thread_copy and the bytes of its ranges
    ANSWER_FROZEN,
};

struct message_head {
    uint64_t kind, value, size;
};

struct arch_head {
    uint32_t elf_machine, word_size;
};

struct look_head {
    int64_t deadline;
    uint8_t stop, engine, wants_thaw;
};

struct read_span {
    uint64_t address, size;
};

#define ASK_SIZE_MAX (256 * MIB)
// Of one ASK_READ.
#define READ_SIZE_MAX (256 * KIB)

// `parts[0]` is left free for the head. `fds` may be NULL.
bool channel_send_parts(int channel, enum message_kind kind, uint64_t value, struct iovec *parts,
                        size_t part_count, const struct passed_fds *fds);

static inline bool channel_send(int channel, enum message_kind kind, uint64_t value,
                                const void *body, size_t size) {
    return channel_send_parts(channel, kind, value, (struct iovec[]){{0}, {(void *)body, size}}, 2,
                              NULL);
}

static inline bool channel_send_files(int channel, uint64_t value, const struct passed_fds *files) {
    return channel_send_parts(channel, ANSWER_DONE, value, &(struct iovec){0}, 1, files);
}

// Replaces `body`. On failure errno is as for socket_receive.
bool channel_receive(int channel, struct message_head *head, struct buffer *body, size_t size_max,
                     struct passed_fds *fds, int64_t deadline);
