/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "torpor/crypto.h"
#include "torpor/linux/system.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SKIPPED_MAX     (16UL << 20)

/* The next byte, with every kind of line end as LF. It never reads ahead, which could block. */
static int _next(torpor_linux_reader_t *reader)
{
    int byte = getc_unlocked(reader->file);

    if (byte == '\n' && reader->after_return) {
        byte = getc_unlocked(reader->file);
    }
    reader->after_return = byte == '\r';
    return byte == '\r' ? '\n' : byte;
}

int torpor_linux_read_line(torpor_linux_reader_t *reader, char **line)
{
    char *text = reader->buffer;
    size_t len = 0;
    int byte;

    for (size_t skipped = 0; reader->within_line; skipped++) {
        if (skipped == SKIPPED_MAX) {
            errno = EFBIG;
            return -EIO;
        }
        byte = _next(reader);
        reader->within_line = byte != '\n' && byte != EOF;
    }
    while ((byte = _next(reader)) != '\n' && byte != EOF && len < TORPOR_LINUX_LINE_MAX) {
        text[len++] = (char)byte;
    }
    if (byte == EOF && (len == 0 || ferror(reader->file))) {
        return ferror(reader->file) ? -EIO : -ENOENT;
    }
    reader->number++;
    reader->within_line = byte != '\n' && byte != EOF;
    text[len] = '\0';
    bool marked = strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
    *line = text + (marked ? strlen(BYTE_ORDER_MARK) : 0);
    return strlen(text) != len ? -EBADMSG : reader->within_line ? -ERANGE : 0;
}

unsigned torpor_linux_lines(FILE *file, bool (*take)(void *context, char *line), void *context)
{
    torpor_linux_reader_t reader = { .file = file };
    char *line;
    int result;

    while ((result = torpor_linux_read_line(&reader, &line)) == 0 && take(context, line)) {
    }
    torpor_wipe(reader.buffer, sizeof(reader.buffer));
    return result == -ENOENT || result == -EIO ? 0 : reader.number;
}
