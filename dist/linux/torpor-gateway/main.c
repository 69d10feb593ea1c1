/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "role.h"
#include "torpor/linux/system.h"

static role_t *_roles;

void role_add(role_t *role)
{
    role_t **place = &_roles;
    while (*place && strcmp((*place)->name, role->name) < 0) {
        place = &(*place)->next;
    }
    role->next = *place;
    *place = role;
}

static void _usage(FILE *out)
{
    fputs("Usage: torpor-gateway ROLE [OPTION]... | --version\n"
          "Serves a network of sensors from a Linux router.\n\nRoles:\n",
          out);
    for (const role_t *role = _roles; role; role = role->next) {
        fprintf(out, "  %-12s %s\n", role->name, role->summary);
    }
    fputs("\n'torpor-gateway ROLE --help' lists a role's options.\n", out);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2) {
        _usage(stderr);
        return TORPOR_EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        torpor_linux_print_version();
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        _usage(stdout);
        return EXIT_SUCCESS;
    }
    for (const role_t *role = _roles; role; role = role->next) {
        if (strcmp(argv[1], role->name) == 0) {
            return role->run(argc - 1, argv + 1);
        }
    }
    errx(TORPOR_EXIT_USAGE, "no role named '%s'; --help lists them", argv[1]);
}
