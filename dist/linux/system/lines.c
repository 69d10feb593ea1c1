/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/crypto.h"
#include "torpor/linux/system.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

unsigned torpor_linux_lines(FILE *file, bool (*take)(void *context, char *line), void *context)
{
    /* Roomy from the start, since a buffer that grows leaves copies of secrets behind. */
    size_t room = BUFSIZ;
    char *text = malloc(room);
    unsigned number = 0;
    bool good = true;

    if (!text) {
        err(EXIT_FAILURE, "cannot read a line");
    }
    for (ssize_t len; good && (len = getline(&text, &room, file)) >= 0;) {
        bool marked = number == 0 && strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
        bool whole = strlen(text) == (size_t)len;
        char *rest = text + (marked ? strlen(BYTE_ORDER_MARK) : 0);

        rest[strcspn(rest, "\n")] = '\0';
        do {
            number++;
            good = whole && take(context, strsep(&rest, "\r"));
        } while (good && rest && *rest);
    }
    torpor_wipe(text, room);
    free(text);
    return good ? 0 : number;
}
