/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdlib.h>

#include "read_rules.h"
#include "readers.h"
#include "server.h"
#include "torpor/linux/system.h"

static torpor_broker_t *_broker;
static const char *_path;
static struct stat _read_at;
static read_rules_t _rules;
static bool _has_rules;
static bool _secure_only;

static torpor_sight_t _sight(void *context, const torpor_broker_peer_t *peer)
{
    (void)context;
    if (_secure_only && !peer->principal && !server_is_secure(peer->link)) {
        return TORPOR_SEES_NOTHING;
    }
    return _has_rules ? read_rules_sight(&_rules, peer->principal) : TORPOR_SEES_ALL;
}

static bool _covers(void *context, const torpor_broker_peer_t *peer,
                    const uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    (void)context;
    return read_rules_cover(&_rules, peer->principal, identity);
}

const torpor_broker_access_t readers_access = { .sight = _sight, .covers = _covers };

bool readers_take(FILE *text, const char *source)
{
    read_rules_free(&_rules);
    _has_rules = true;

    bool good = text && read_rules_parse(&_rules, text, source);
    if (_broker->config) {
        torpor_broker_review_readers(_broker);
    }
    return good;
}

static bool _read_file(void)
{
    FILE *file = fopen(_path, "re");

    if (!file) {
        warn("cannot read %s", _path);
    }
    bool good = readers_take(file, _path);
    if (file) {
        fclose(file);
    }
    return good;
}

void readers_open(torpor_broker_t *broker, const options_t *options)
{
    _broker = broker;
    _path = options->url ? NULL : options->readers;
    _has_rules = options->readers != NULL;
    _secure_only = options->secure_readers;
    if (_path) {
        torpor_linux_file_changed(_path, &_read_at);
        if (!_read_file()) {
            exit(TORPOR_EXIT_USAGE);
        }
    }
}

void readers_refresh(void)
{
    if (_path && torpor_linux_file_changed(_path, &_read_at)) {
        printf(_read_file()     ? "read %s again\n" :
               _rules.count > 0 ? "took only the good lines of %s\n" :
                                  "nobody may read until %s is mended\n",
               _path);
    }
}

void readers_close(void)
{
    read_rules_free(&_rules);
}
