/*
 * SPDX-License-Identifier: MIT
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "failover.h"
#include "on_postgres.h"
#include "on_sqlite.h"

int main(int argc, char **argv)
{
    options_t options = options_parse(argc, argv);

    umask(S_IRWXG | S_IRWXO);
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    if (!options.url) {
        return on_sqlite(&options) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    options.action == ACTION_SERVE ? failover_serve(&options) : on_postgres(&options);
    return EXIT_SUCCESS;
}
