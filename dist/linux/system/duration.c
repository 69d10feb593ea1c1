/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "torpor/linux/system.h"

#define HOUR 3600
#define DAY  (24 * HOUR)
#define YEAR (365.25 * DAY)

/* The same as the `torpor` command's. A word may also have its plural. */
static const struct {
    const char *sign;
    const char *word;
    double seconds;
} _units[] = {
    { "", NULL, 1 },
    { "us", NULL, 1e-6 },
    { "ms", NULL, 1e-3 },
    { "s", "second", 1 },
    { "sec", NULL, 1 },
    { "m", "minute", 60 },
    { "min", NULL, 60 },
    { "h", "hour", HOUR },
    { "d", "day", DAY },
    { "week", "week", 7 * DAY },
    { "month", "month", YEAR / 12 },
    { "y", "year", YEAR },
};

static bool _is_word(const char *unit, const char *word)
{
    return word && strncasecmp(unit, word, strlen(word)) == 0 &&
           (unit[strlen(word)] == '\0' || strcasecmp(unit + strlen(word), "s") == 0);
}

double torpor_linux_seconds(const char *flag, const char *text, double min, double max)
{
    char *unit;
    double number = strtod(text, &unit);
    bool decimal = unit != text && !strpbrk(text, "xX");

    unit += strspn(unit, " ");
    for (size_t i = 0; decimal && i < sizeof(_units) / sizeof(*_units); i++) {
        double seconds = number * _units[i].seconds;
        if ((strcasecmp(unit, _units[i].sign) == 0 || _is_word(unit, _units[i].word)) &&
            seconds >= min && seconds <= max) {
            return seconds;
        }
    }
    errx(TORPOR_EXIT_USAGE,
         "%s takes seconds from %.10g to %.10g, or a duration such as 10m, 2h or 1d, not '%s'",
         flag, min, max, text);
}
