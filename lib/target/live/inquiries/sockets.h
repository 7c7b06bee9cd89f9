// The addresses of a process's sockets, from the kernel's tables. The sockets themselves are left
// alone: even taking a copy of one, with pidfd_getfd, changes its traffic class.
#pragma once

#include "target/live/kernel/process.h"

// A zeroed one is empty.
struct socket_questions {
    VEC(struct socket_question {
        const struct inquiry *inquiry;
        struct finding *finding;
        uint64_t inode;
    }) all;
};

// The finding's path is "socket:[INODE]".
void socket_questions_add(struct socket_questions *questions, const struct inquiry *inquiry,
                          struct finding *finding);
// Gives the findings their own addresses and their peers', and empties the list.
void socket_questions_answer(struct socket_questions *questions, const struct live_process *process,
                             struct arena *arena);
