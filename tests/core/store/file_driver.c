/*
 * Opens the store file that its argument names, and answers each line:
 *
 *     put KEY HEX | get KEY | delete KEY | purge | keys | next KEY | accept KEY NUMBER | time SECONDS
 *
 * `flood KEY` takes numbers and writes values until the program is killed.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "support/hex.h"
#include "torpor/fresh/clock.h"
#include "torpor/fresh/peer.h"
#include "torpor/linux/store.h"

#define FILE_SIZE 8192

static torpor_store_t *store;
static uint8_t value[TORPOR_STORE_VALUE_MAX];

static int take(uint16_t key, bool flood)
{
    torpor_counter_t counter;
    uint64_t number;
    int result = torpor_counter_open(&counter, store, key);

    while (result == 0 && (result = torpor_counter_next(&counter, &number)) == 0) {
        printf("%" PRIu64, number);
        if (!flood) {
            break;
        }
        puts(" taken");
        for (size_t i = 0; i < sizeof(value); i += sizeof(number)) {
            memcpy(value + i, &number, sizeof(number));
        }
        CHECK_EQ(torpor_store_put(store, key + 1, value, sizeof(value)), 0);
        printf("%" PRIu64 " written\n", number);
    }
    return result;
}

static int accept_number(uint16_t key, uint64_t number)
{
    static const torpor_peer_policy_t policy = { .max_jump = UINT64_MAX };
    torpor_fresh_peer_t peer;
    int result = torpor_peer_open(&peer, store, key, &policy);

    return result < 0 ? result : torpor_peer_accept(&peer, number);
}

static int set_time(uint64_t time)
{
    torpor_clock_t device;
    int result = torpor_clock_open(&device, store, TORPOR_CLOCK_KEY);

    return result < 0 ? result : torpor_clock_set(&device, TORPOR_TIME_APPLICATION, time, 0);
}

static int run(const char *command, uint64_t key, const char *rest)
{
    if (strcmp(command, "put") == 0) {
        return torpor_store_put(store, key, value, hex_parse(value, sizeof(value), rest));
    }
    if (strcmp(command, "get") == 0) {
        int len = torpor_store_get(store, key, value, sizeof(value));
        hex_print(value, len < 0 ? 0 : len);
        return len;
    }
    if (strcmp(command, "keys") == 0) {
        for (int32_t next = -1; (next = torpor_store_next(store, next + 1)) >= 0;) {
            printf("%" PRId32 " ", next);
        }
        return 0;
    }
    if (strcmp(command, "next") == 0 || strcmp(command, "flood") == 0) {
        return take(key, strcmp(command, "flood") == 0);
    }
    if (strcmp(command, "accept") == 0) {
        return accept_number(key, strtoull(rest, NULL, 10));
    }
    if (strcmp(command, "time") == 0) {
        return set_time(key);
    }
    if (strcmp(command, "delete") == 0) {
        return torpor_store_delete(store, key);
    }
    CHECK(strcmp(command, "purge") == 0);
    return torpor_store_purge(store);
}

int main(int argc, char **argv)
{
    static char line[2 * TORPOR_STORE_VALUE_MAX + 32];
    torpor_linux_store_t file;

    CHECK(argc == 2);
    setlinebuf(stdout);
    store = torpor_linux_store_require(&file, argv[1], FILE_SIZE);
    while (fgets(line, sizeof(line), stdin)) {
        char *rest = line + strcspn(line, " \n");
        *rest++ = '\0';
        uint64_t key = strtoull(rest, &rest, 10);
        int result = run(line, key, rest);
        puts(result < 0 ? torpor_store_strerror(result) : "");
    }
    torpor_linux_store_close(&file);
    return 0;
}
