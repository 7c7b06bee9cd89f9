#include "daemon/config/token.h"

#include <ctype.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"

enum { TOKEN_MIN = 16, TOKEN_MAX = 512, TEXT_SIZE = 2 * TOKEN_MAX };

// Padded with zeros, so that comparing two takes the same time wherever they differ.
struct token {
    char text[TEXT_SIZE];
};

static bool read_token(const char *path, struct token *token, struct error *error) {
    struct stat file;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = (fd >= 0 && fstat(fd, &file) == 0 && read(fd, token->text, TEXT_SIZE - 1) >= 0) ||
              fail(error, "%s: %m", path);
    close_fd(&fd);
    if (!ok)
        return false;
    if (file.st_mode & (S_IROTH | S_IWOTH))
        return fail(error, "%s: anyone may open it; run chmod o-rw", path);
    size_t length = 0;
    while (isgraph((unsigned char)token->text[length]))
        length++;
    char *rest = token->text + length;
    if (length < TOKEN_MIN || length > TOKEN_MAX || rest[strspn(rest, " \t\r\n")])
        return fail(error, "%s: a token is one word of %d to %d characters", path, TOKEN_MIN,
                    TOKEN_MAX);
    memset(rest, 0, TEXT_SIZE - length);
    return true;
}

bool token_file_check(const char *path, struct error *error) {
    struct token token = {0};
    bool ok = read_token(path, &token, error);
    explicit_bzero(&token, sizeof token);
    return ok;
}

// Base64 of "user:password".
static void decode_password(const char *encoded, struct token *password) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t bits = 0, bit_count = 0, length = 0;
    bool is_past_user = false;
    for (const char *digit; *encoded && (digit = strchr(digits, *encoded)); encoded++) {
        bits = bits << 6 | (uint32_t)(digit - digits);
        if ((bit_count += 6) < 8)
            continue;
        char byte = (char)(bits >> (bit_count -= 8));
        if (is_past_user && length < TEXT_SIZE)
            password->text[length++] = byte;
        is_past_user |= byte == ':';
    }
}

bool token_is_shown(const char *path, const char *authorization, struct error *error) {
    struct token wanted = {0}, shown = {0};
    const char *value = authorization + strcspn(authorization, " ");
    value += strspn(value, " ");
    if (strncasecmp(authorization, "Bearer ", strlen("Bearer ")) == 0)
        memcpy(shown.text, value, strnlen(value, TEXT_SIZE));
    else if (strncasecmp(authorization, "Basic ", strlen("Basic ")) == 0)
        decode_password(value, &shown);
    volatile unsigned char difference = !read_token(path, &wanted, error);
    for (size_t i = 0; i < TEXT_SIZE; i++)
        difference |= (unsigned char)(wanted.text[i] ^ shown.text[i]);
    // Workers are forked from this process.
    explicit_bzero(&wanted, sizeof wanted);
    explicit_bzero(&shown, sizeof shown);
    return !difference;
}
