// stackpeek symbolize: names addresses in a file.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "client/common/cli.h"
#include "client/common/debuginfod.h"
#include "client/files/opened_file.h"
#include "pe/file.h"
#include "report/json/addresses.h"
#include "report/text/frames.h"

#define SEPARATORS " \t\r\n\f\v,;"
enum { WORD_SIZE_MAX = 4096 };

struct job {
    struct opened_file file;
    struct output output;
    enum format format;
    bool no_source, has_answered, has_failed, has_hinted;
};

static bool parse_address(const char *text, uint64_t *address) {
    char *end;
    errno = 0;
    *address = strtoull(text, &end, 16);
    return isxdigit((unsigned char)*text) && !*end && !errno;
}

// Windows's own tools print addresses with the module's base added. True if it has said so.
static bool hint_at_relative(const struct opened_file *file, uint64_t address) {
    const struct pe_file *pe = file->kind == FILE_PE ? file->module->pe : NULL;
    if (pe ? image_segment_at(pe->image, address) != NULL
           : file->kind != FILE_PDB || address <= UINT32_MAX)
        return false;
    if (pe && image_segment_at(pe->image, address - pe->preferred_base))
        complain("note: addresses in a PE file are relative ones (RVAs), so for %#" PRIx64
                 " try %#" PRIx64,
                 address, address - pe->preferred_base);
    else
        complain("note: %#" PRIx64 " lies outside the file; its addresses are relative ones "
                 "(RVAs), so subtract the module's base",
                 address);
    return true;
}

static void answer(struct job *job, uint64_t address) {
    struct source_frames frames = opened_file_symbolize(&job->file, address, !job->no_source);
    if (!frames.count && !job->has_hinted)
        job->has_hinted = hint_at_relative(&job->file, address);
    if (job->format == FORMAT_JSON)
        report_address_json(&(struct location){address, address, .frames = frames},
                            path_base(job->file.origin.path), !job->has_answered, &job->output);
    else
        report_address_text(address, frames, &job->output);
    job->has_answered = true;
}

// A word that is no address costs only itself.
static void answer_words(struct job *job, char *text) {
    uint64_t address;
    char *rest;
    for (const char *word = strtok_r(text, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        if (!*(word = skip_byte_order_mark(word)))
            continue;
        if (parse_address(word, &address)) {
            answer(job, address);
        } else {
            complain("\"%.64s\" is not a hexadecimal address", word);
            job->has_failed = true;
        }
    }
}

// Answers what each read brings before the next, so that another program can converse with us.
static void answer_input(struct job *job) {
    static char text[64 * KIB];
    for (size_t held = 0;;) {
        ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, text + held, sizeof text - 1 - held));
        if (size < 0 || memchr(text + held, 0, (size_t)size) || held > WORD_SIZE_MAX) {
            complain(size < 0 ? "cannot read standard input: %m"
                              : "standard input is not a list of addresses in ASCII or UTF-8");
            job->has_failed = true;
            return;
        }
        size_t total = held + (size_t)size, whole = total;
        while (size && whole && !strchr(SEPARATORS, text[whole - 1]))
            whole--;
        if (whole) {
            text[size ? whole - 1 : whole] = 0;
            answer_words(job, text);
        }
        if (!size || !output_flush(&job->output))
            return;
        memmove(text, text + whole, held = total - whole);
    }
}

static void fetch_debug_file(struct opened_file *file, int64_t timeout,
                             struct text_list *debug_dirs) {
    if (file->kind != FILE_ELF)
        return;
    struct buffer id = {0};
    buffer_hex(&id, file->module->image->build_id);
    if (id.count && !module_debuginfo(file->module, &file->origin) &&
        debuginfod_fetch(&(struct module_info){file->origin.path, buffer_string(&id)}, 1, timeout,
                         debug_dirs)) {
        file->files.debug_dirs = *debug_dirs;
        module_search_again(file->module, &file->origin);
    }
    vec_free(&id);
}

int command_symbolize(int count, char **arguments) {
    enum { FORMAT = 256, NO_SOURCE, DEBUG_DIR, DEBUGINFOD };
    static const struct option options[] = {
        {"format", required_argument, NULL, FORMAT},
        {"no-source", no_argument, NULL, NO_SOURCE},
        {"debug-dir", required_argument, NULL, DEBUG_DIR},
        {"debuginfod", optional_argument, NULL, DEBUGINFOD},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct job job = {.output = standard_output()};
    struct text_list debug_dirs = {0};
    int64_t fetch_timeout = 0;
    for (int option; (option = next_option(count, arguments, "", options)) != -1;) {
        if (option == FORMAT)
            job.format = FORMAT_TEXT + parse_choice("--format", optarg,
                                                    (const char *const[]){"text", "json", NULL});
        else if (option == DEBUG_DIR)
            add_debug_dir(&debug_dirs, optarg);
        else if (option == DEBUGINFOD)
            fetch_timeout = parse_debuginfod(optarg);
        else
            job.no_source = true;
    }
    if (optind == count)
        usage_error("symbolize needs a file");
    uint64_t address;
    for (int i = optind + 1; i < count; i++)
        if (!parse_address(arguments[i], &address))
            usage_error("\"%s\" is not a hexadecimal address", arguments[i]);

    bool ok = opened_file_open(&job.file, arguments[optind], debug_dirs);
    if (ok) {
        if (fetch_timeout && job.file.module)
            fetch_debug_file(&job.file, fetch_timeout, &debug_dirs);
        if (job.format == FORMAT_JSON)
            report_addresses_json_begin(&job.output);
        for (int i = optind + 1; i < count; i++)
            answer_words(&job, arguments[i]);
        if (optind + 1 == count)
            answer_input(&job);
        if (job.format == FORMAT_JSON)
            report_addresses_json_end(&job.output);
        ok = finish_output(&job.output, "standard output") && !job.has_failed;
        opened_file_close(&job.file);
    }
    text_list_free(&debug_dirs);
    return ok ? 0 : EXIT_UNREADABLE;
}
