/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/linux/system.h"

size_t torpor_linux_words(char *line, char **words, size_t max)
{
    size_t count = 0;

    for (char *word, *rest; (word = strtok_r(count ? NULL : line, " \t\r\n", &rest)); count++) {
        if (count < max) {
            words[count] = word;
        }
    }
    return count;
}
