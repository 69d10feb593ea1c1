/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "instance.h"
#include "readers.h"
#include "site_lists.h"
#include "text.h"
#include "torpor/linux/system.h"

shared_list_t site_allow_list = { .kind = "allow", .admits = true };
shared_list_t site_read_rules = { .kind = "readers" };

static bool _lists_outside;

static void _open(shared_list_t *list, const char *path, const char *site)
{
    if (path) {
        char *copy = torpor_linux_format("%s", path);
        const char *folder = dirname(copy);
        torpor_linux_make_folder(folder);
        if (access(folder, R_OK | W_OK) != 0) {
            err(TORPOR_EXIT_USAGE, "%s is kept in step with the database, but cannot be written",
                path);
        }
        free(copy);
    }
    shared_list_open(list, path, site);
}

void site_lists_open(const options_t *options)
{
    _open(&site_allow_list, options->allow, options->site);
    _open(&site_read_rules, options->readers, options->site);
    _lists_outside = options->directory != NULL;
}

void site_lists_sync(torpor_postgres_t *site)
{
    shared_list_sync(&site_allow_list, site);
    shared_list_sync(&site_read_rules, site);
}

void site_lists_read(void)
{
    if (site_allow_list.shared.version > 0) {
        instance_allow_list.path = SHARED_LIST;
        allow_list_take(&instance_allow_list, site_allow_list.shared.lines);
    }
    site_allow_list.changed = false;
}

static void _apply_read_rules(void)
{
    FILE *text = text_read(site_read_rules.shared.lines);

    if (_lists_outside) {
        errx(TORPOR_EXIT_USAGE, "the site has read rules, which --directory would bypass");
    }
    printf(readers_take(text, "the shared read rules") ?
               "applied the shared read rules\n" :
               "took only the good lines of the shared read rules\n");
    fclose(text);
    site_read_rules.changed = false;
}

void site_lists_apply(bool all)
{
    bool changed = site_allow_list.changed;

    if (site_read_rules.changed && site_read_rules.shared.version > 0) {
        _apply_read_rules();
    }
    if (changed) {
        site_lists_read();
    }
    if (changed || all) {
        instance_review();
    }
    if (changed) {
        printf("read the shared list again\n");
    }
}

void site_lists_close(void)
{
    shared_list_close(&site_allow_list);
    shared_list_close(&site_read_rules);
    allow_list_close(&instance_allow_list);
}
