/*
 * SPDX-License-Identifier: MIT
 */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/base.h"
#include "torpor/linux/system.h"

#define FLAGS_MAX  64
#define FIRST_FLAG 256 /* above the letters that getopt_long() gives */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a number's first bytes are its low ones");

void torpor_linux_print_version(void)
{
    printf("%s %s\n", program_invocation_short_name, TORPOR_VERSION_STRING);
    exit(EXIT_SUCCESS);
}

int torpor_linux_option(int argc, char **argv, const struct option *known, const char *help)
{
    if (optind < argc && strcmp(argv[optind], "--version") == 0) {
        torpor_linux_print_version();
    }
    int option = getopt_long(argc, argv, "h", known, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
    if (option == '?') {
        errx(TORPOR_EXIT_USAGE, "see --help");
    }
    if (option == -1 && optind < argc) {
        errx(TORPOR_EXIT_USAGE, "unexpected argument '%s'; see --help", argv[optind]);
    }
    return option;
}

uint64_t torpor_linux_number(const char *flag, const char *text, uint64_t min, uint64_t max)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max) {
        errx(TORPOR_EXIT_USAGE, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
             flag, min, max, text);
    }
    return value;
}

void torpor_flag_switch(const torpor_flag_t *flag, char *text)
{
    (void)text;
    *(bool *)flag->value = true;
}

void torpor_flag_text(const torpor_flag_t *flag, char *text)
{
    *(const char **)flag->value = text;
}

void torpor_flag_number(const torpor_flag_t *flag, char *text)
{
    uint64_t number = torpor_linux_number(flag->name, text, flag->min, flag->max);
    memcpy(flag->value, &number, flag->size);
}

void torpor_flag_seconds(const torpor_flag_t *flag, char *text)
{
    uint64_t seconds =
        (uint64_t)torpor_linux_seconds(flag->name, text, (double)flag->min, (double)flag->max);
    memcpy(flag->value, &seconds, flag->size);
}

void torpor_linux_flags(int argc, char **argv, const torpor_flag_t *flags, const char *help)
{
    struct option known[FLAGS_MAX + 2] = { { "help", no_argument, NULL, 'h' } };

    for (int i = 0; i < FLAGS_MAX && flags[i].name; i++) {
        int argument = flags[i].alone ? no_argument : required_argument;
        known[1 + i] = (struct option){ flags[i].name + 2, argument, NULL, FIRST_FLAG + i };
    }
    for (int option; (option = torpor_linux_option(argc, argv, known, help)) != -1;) {
        flags[option - FIRST_FLAG].take(&flags[option - FIRST_FLAG], optarg);
    }
}
