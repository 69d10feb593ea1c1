/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"
#include "torpor/linux/system.h"

typedef struct {
    const char **lines; /* sorted */
    size_t count;
} set_t;

static FILE *_or_exit(FILE *stream)
{
    if (!stream) {
        errx(EXIT_FAILURE, "out of memory");
    }
    return stream;
}

FILE *text_read(const char *text)
{
    return _or_exit(fmemopen((void *)text, strlen(text), "r"));
}

FILE *text_write(char **text, size_t *len)
{
    return _or_exit(open_memstream(text, len));
}

static const char *_next(const char *line)
{
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static int _by_text(const void *one, const void *other)
{
    const char *line = *(const char *const *)one;

    return strncmp(line, *(const char *const *)other, strcspn(line, "\n") + 1);
}

static set_t _set_of(const char *text)
{
    set_t set = { NULL, 0 };

    for (const char *line = text; *line; line = _next(line)) {
        set.count++;
    }
    set.lines = torpor_linux_allocate(set.count + 1, sizeof(*set.lines));
    for (size_t i = 0; i < set.count; i++, text = _next(text)) {
        set.lines[i] = text;
    }
    qsort((void *)set.lines, set.count, sizeof(*set.lines), _by_text);
    return set;
}

static bool _has(set_t set, const char *line)
{
    return bsearch((const void *)&line, (const void *)set.lines, set.count, sizeof(*set.lines),
                   _by_text);
}

char *text_merge(const char *base, const char *mine, const char *theirs)
{
    if (strcmp(base, theirs) == 0) {
        return torpor_linux_format("%s", mine);
    }
    set_t in_base = _set_of(base);
    set_t in_mine = _set_of(mine);
    set_t in_theirs = _set_of(theirs);
    char *merged;
    size_t len;
    FILE *out = text_write(&merged, &len);

    for (const char *line = theirs; *line; line = _next(line)) {
        if (_has(in_mine, line) || !_has(in_base, line)) {
            fwrite(line, 1, (size_t)(_next(line) - line), out);
        }
    }
    for (const char *line = mine; *line; line = _next(line)) {
        if (!_has(in_theirs, line) && !_has(in_base, line)) {
            fwrite(line, 1, (size_t)(_next(line) - line), out);
        }
    }
    fclose(out);
    free((void *)in_base.lines);
    free((void *)in_mine.lines);
    free((void *)in_theirs.lines);
    return merged;
}
