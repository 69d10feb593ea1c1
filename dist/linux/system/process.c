/*
 * SPDX-License-Identifier: MIT
 */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "torpor/base.h"
#include "torpor/linux/system.h"

static volatile sig_atomic_t _stopping;

uint64_t torpor_linux_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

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

static void _on_stop(int signal_number)
{
    (void)signal_number;
    _stopping = 1;
}

void torpor_linux_catch_stop(void)
{
    struct sigaction action = { .sa_handler = _on_stop };
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool torpor_linux_stopping(void)
{
    return _stopping;
}
