/*
 * The broker's storage, in an SQLite file or at a PostgreSQL URL. Each line gets one answer:
 *   open STATE HISTORY | close | commit | newest | get SLOT ITEM | put SLOT ITEM HEX | drop SLOT PLACE
 *   append SLOT PLACE COUNTER LATEST HEX | latest SLOT PLACE | history SLOT PLACE AFTER
 * A slot of -1 is the broker's own, or all topics. An empty value is written -.
 */

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "torpor/linux/postgres.h"
#include "torpor/linux/system.h"

#define SLOTS       8
#define WORDS       6
#define VALUE_MAX   1024
#define PATIENCE_MS 60000

static torpor_database_t *_file;
static torpor_postgres_t *_site;
static torpor_broker_storage_t _storage;
static uint8_t _value[VALUE_MAX];

static int _open(const char *state, uint32_t history)
{
    if (!strstr(state, "://")) {
        _file = torpor_database_open(state, SLOTS, history);
        _storage = torpor_database_storage(_file);
        return 0;
    }
    _site = torpor_postgres_connect(state, "default", true, PATIENCE_MS);
    _storage = torpor_postgres_storage(_site);
    int result;
    while ((result = torpor_postgres_claim(_site, "a test", 0)) == -EBUSY) {
    }
    return result < 0 ? result : torpor_postgres_load(_site, SLOTS, history);
}

static void _close(void)
{
    if (_file) {
        torpor_database_close(_file);
    }
    if (_site) {
        torpor_postgres_close(_site);
    }
    _file = NULL;
    _site = NULL;
}

static torpor_bytes_t _from_hex(const char *text)
{
    int len = torpor_hex_decode(_value, sizeof(_value), torpor_text(text));

    return (torpor_bytes_t){ _value, len > 0 ? (size_t)len : 0 };
}

static void _print_hex(torpor_bytes_t bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        printf("%02x", bytes.data[i]);
    }
    putchar(' ');
}

static bool _print_row(void *context, const torpor_publication_t *row)
{
    (void)context;
    printf("%" PRIu64 ",%" PRIu64 ",%" PRIu32 ",%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",",
           row->sequence, row->previous, row->slot, row->place, row->counter, row->received,
           row->floor);
    _print_hex(row->object);
    return true;
}

static int _act(char **words)
{
    const char *verb = words[0];
    void *context = _storage.context;
    torpor_publication_t row = { .slot = (uint32_t)strtol(words[1], NULL, 10),
                                 .place = (uint8_t)strtoul(words[2], NULL, 10) };
    uint64_t number = strtoull(words[3], NULL, 10);
    int result = 0;

    if (strcmp(verb, "open") == 0) {
        return _open(words[1], row.place);
    }
    if (strcmp(verb, "close") == 0) {
        _close();
    }
    else if (strcmp(verb, "commit") == 0) {
        result = _storage.commit(context);
    }
    else if (strcmp(verb, "newest") == 0) {
        printf("%" PRIu64 " ", _storage.newest(context));
    }
    else if (strcmp(verb, "get") == 0) {
        if ((result = _storage.get(context, row.slot, row.place, _value, sizeof(_value))) > 0) {
            _print_hex((torpor_bytes_t){ _value, (size_t)result });
        }
    }
    else if (strcmp(verb, "put") == 0) {
        result = _storage.put(context, row.slot, row.place, _value, _from_hex(words[3]).len);
    }
    else if (strcmp(verb, "drop") == 0) {
        result = _storage.drop(context, row.slot, row.place);
    }
    else if (strcmp(verb, "append") == 0) {
        row.counter = number;
        row.received = number / 2;
        row.floor = number / 3;
        row.object = _from_hex(words[5]);
        result = _storage.append(context, &row, strcmp(words[4], "1") == 0);
    }
    else if (strcmp(verb, "latest") == 0) {
        if ((result = _storage.latest(context, &row, _value, sizeof(_value))) == 0) {
            _print_row(NULL, &row);
        }
        printf("%" PRIu64 " ", row.newest);
    }
    else {
        row.sequence = number;
        result = _storage.history(context, &row, _print_row, NULL);
    }
    return result;
}

static bool _answer(void *context, char *line)
{
    static char none[] = "";
    char *words[WORDS] = { none, none, none, none, none, none };
    (void)context;

    torpor_linux_words(line, words, WORDS);
    int result = _act(words);
    printf("%d\n", result < 0 ? result : 0);
    return fflush(stdout) == 0;
}

int main(void)
{
    unsigned bad = torpor_linux_lines(stdin, _answer, NULL);

    _close();
    return bad ? EXIT_FAILURE : EXIT_SUCCESS;
}
