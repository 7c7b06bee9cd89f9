// Prints the stacks of a process with libstackpeek. It is C and C++ alike.
//
//   cc print-stacks.c $(pkg-config --cflags --libs stackpeek) -o print-stacks
//   ./print-stacks PID [DAEMON-SOCKET]
#include <inttypes.h>
#include <stackpeek.h>
#include <stdio.h>
#include <stdlib.h>

static void print_thread(const stackpeek_snapshot *snapshot, size_t index) {
    const stackpeek_thread *thread = stackpeek_thread_at(snapshot, index);
    printf("thread %d, %s\n", thread->tid, thread->state);
    for (size_t i = 0; i < thread->frame_count; i++) {
        const stackpeek_place *place = stackpeek_place_at(snapshot, index, i);
        printf("  0x%" PRIx64, stackpeek_frame_at(snapshot, index, i)->address);
        for (size_t j = 0; j < place->symbol_count; j++)
            printf(" %s:%u", place->symbols[j].function ? place->symbols[j].function : "?",
                   place->symbols[j].line);
        putchar('\n');
    }
    printf("  end: %s\n", thread->end);
}

int main(int count, char **arguments) {
    if (count < 2)
        return 2;
    stackpeek_error error;
    stackpeek_session *session =
        count > 2 ? stackpeek_connect(arguments[2], &error) : stackpeek_open(&error);
    stackpeek_snapshot *snapshot =
        session ? stackpeek_snapshot_process(session, atoi(arguments[1]), NULL, &error) : NULL;
    if (!snapshot) {
        fprintf(stderr, "%s\n", error.message);
        stackpeek_close(session);
        return 1;
    }
    for (size_t i = 0; stackpeek_thread_at(snapshot, i); i++)
        print_thread(snapshot, i);
    stackpeek_snapshot_free(snapshot);
    stackpeek_close(session);
    return 0;
}
