/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "allow_list.h"
#include "read_rules.h"
#include "torpor/linux/system.h"

#define ANY        "*"
#define SEPARATORS " \t,;"
#define RULES_MAX  (1UL << 22)

/* In the order of sorting, so that a client's first rule says whether it sees all. */
enum {
    ALL_SENSORS,
    ONE_SENSOR,
    NO_SENSOR
};

_Static_assert(_Alignof(read_rule_t) == 1, "no padding, so that rules compare as bytes");

static int _by_bytes(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(read_rule_t));
}

static int _by_client(const void *name, const void *run)
{
    return strcmp(name, ((const rule_run_t *)run)->first->client);
}

static int _by_sensor(const void *sought, const void *rule)
{
    size_t skipped = offsetof(read_rule_t, kind);

    return memcmp(sought, (const uint8_t *)rule + skipped, sizeof(read_rule_t) - skipped);
}

static bool _append(read_rules_t *rules, const read_rule_t *rule)
{
    if (rules->count == RULES_MAX) {
        return false;
    }
    if (rules->count == rules->room) {
        rules->room = 2 * rules->room + 1;
        rules->rules = torpor_linux_resize(rules->rules, rules->room, sizeof(*rule));
    }
    rules->rules[rules->count++] = *rule;
    return true;
}

/* Returns what is wrong with the line, or NULL. */
static const char *_parse_line(read_rules_t *rules, char *line)
{
    char *rest;

    line[strcspn(line, "#")] = '\0';
    char *word = strtok_r(line, SEPARATORS, &rest);
    if (!word) {
        return NULL;
    }
    read_rule_t rule = { .kind = NO_SENSOR };
    torpor_bytes_t name = { (uint8_t *)word, strlen(word) };
    name.len -= word[name.len - 1] == ':';
    if (!torpor_bytes_are(name, ANY) && !torpor_name_valid(name)) {
        return "a line starts with * or a client's name, of up to 48 letters, digits and :._-";
    }
    memcpy(rule.client, name.data, name.len);
    if (allow_list_identity(rule.identity, word)) {
        return "a line starts with the client, and the identities follow";
    }
    memset(rule.identity, 0, sizeof(rule.identity));
    while (_append(rules, &rule)) {
        if (!(word = strtok_r(NULL, SEPARATORS, &rest))) {
            return NULL;
        }
        rule.kind = strcmp(word, ANY) == 0 ? ALL_SENSORS : ONE_SENSOR;
        if (rule.kind == ONE_SENSOR && !allow_list_identity(rule.identity, word)) {
            return "after the client come * or identities of 32 hex digits";
        }
    }
    return "there are more than 4 million rules";
}

static rule_run_t _rules_of(const read_rules_t *rules, const char *client)
{
    const rule_run_t *run =
        client && rules->clients ?
            bsearch(client, rules->clients, rules->client_count, sizeof(*run), _by_client) :
            NULL;
    return run ? *run : (rule_run_t){ NULL, 0 };
}

static void _index(read_rules_t *rules)
{
    if (rules->count == 0) {
        return;
    }
    qsort(rules->rules, rules->count, sizeof(*rules->rules), _by_bytes);
    rules->clients = torpor_linux_allocate(rules->count, sizeof(*rules->clients));
    for (const read_rule_t *rule = rules->rules; rule < rules->rules + rules->count; rule++) {
        if (rule == rules->rules || strcmp(rule->client, rule[-1].client) != 0) {
            rules->clients[rules->client_count++].first = rule;
        }
        rules->clients[rules->client_count - 1].count++;
    }
    rules->anyone = _rules_of(rules, ANY);
}

bool read_rules_parse(read_rules_t *rules, FILE *text, const char *source)
{
    torpor_linux_reader_t reader = { .file = text };
    bool good = true;
    char *line;
    int result;

    *rules = (read_rules_t){ 0 };
    while ((result = torpor_linux_read_line(&reader, &line)) != -ENOENT) {
        if (result == -EIO) {
            warn("cannot read %s", source);
            read_rules_free(rules);
            return false;
        }
        size_t before = rules->count;
        const char *fault = result == -ERANGE ? "it is longer than 65,535 bytes" :
                            result < 0        ? "it is not UTF-8 text" :
                                                _parse_line(rules, line);
        if (fault && good) {
            warnx("%s, line %u: %s", source, reader.number, fault);
        }
        rules->count = fault ? before : rules->count;
        good &= !fault;
    }
    _index(rules);
    return good;
}

bool read_rules_valid(FILE *text, const char *source)
{
    read_rules_t rules;
    bool good = read_rules_parse(&rules, text, source);

    read_rules_free(&rules);
    return good;
}

static torpor_sight_t _sight(rule_run_t run)
{
    return run.count == 0                 ? TORPOR_SEES_NOTHING :
           run.first->kind == ALL_SENSORS ? TORPOR_SEES_ALL :
                                            TORPOR_SEES_SOME;
}

torpor_sight_t read_rules_sight(const read_rules_t *rules, const char *client)
{
    torpor_sight_t own = _sight(_rules_of(rules, client));
    torpor_sight_t common = _sight(rules->anyone);

    return own > common ? own : common;
}

static bool _lists(rule_run_t run, const uint8_t *identity)
{
    uint8_t sought[1 + TORPOR_IDENTITY_SIZE] = { ONE_SENSOR };

    memcpy(sought + 1, identity, TORPOR_IDENTITY_SIZE);
    return run.count > 0 && bsearch(sought, run.first, run.count, sizeof(*run.first), _by_sensor);
}

bool read_rules_cover(const read_rules_t *rules, const char *client, const uint8_t *identity)
{
    return _lists(_rules_of(rules, client), identity) || _lists(rules->anyone, identity);
}

void read_rules_free(read_rules_t *rules)
{
    free(rules->rules);
    free(rules->clients);
    *rules = (read_rules_t){ 0 };
}
