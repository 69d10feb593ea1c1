/* Shell commands that let a script use the store, a counter and a peer. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"
#include "torpor/fresh/peer.h"
#include "torpor/store/keys.h"
#include "torpor/store/riot.h"
#include "ztimer.h"

#define SECOND_SIZE 8192

enum {
    KEY_COUNTER,
    KEY_PEER,
    KEY_VALUE
};

static bool battery_low;
static uint8_t value[TORPOR_STORE_VALUE_MAX];

bool torpor_store_may_write(void)
{
    return !battery_low;
}

static uint16_t key(unsigned which)
{
    return TORPOR_KEYS_APPLICATION + which;
}

static int report(int result)
{
    printf("result: %s\n", torpor_store_strerror(result < 0 ? result : 0));
    return result < 0;
}

static int usable(int argc, int wanted)
{
    return argc != wanted ? -EINVAL : torpor_store_system_error();
}

/* Takes numbers, and writes a long value made of each, so that the store often compacts. */
static int take(int argc, char **argv)
{
    torpor_counter_t counter;
    uint64_t number;
    int result = usable(argc, 2);

    if (result == 0) {
        result = torpor_counter_open(&counter, torpor_store_system(), key(KEY_COUNTER));
    }
    for (long left = result == 0 ? atol(argv[1]) : 0; left > 0 && result == 0; left--) {
        if ((result = torpor_counter_next(&counter, &number)) < 0) {
            break;
        }
        printf("took %lu\n", (unsigned long)number);
        for (size_t i = 0; i < sizeof(value); i++) {
            value[i] = number >> (i % 4 * 8);
        }
        result = torpor_store_put(torpor_store_system(), key(KEY_VALUE), value, sizeof(value));
        if (result == 0) {
            printf("wrote %lu\n", (unsigned long)number);
        }
    }
    return report(result);
}
SHELL_COMMAND(take, "take <count>", take);

static int show(int argc, char **argv)
{
    (void)argv;
    uint32_t number;
    int result = usable(argc, 1);

    if (result == 0) {
        result = torpor_store_get(torpor_store_system(), key(KEY_VALUE), value, sizeof(value));
    }
    if (result == sizeof(value)) {
        memcpy(&number, value, sizeof(number));
        bool whole = memcmp(value, value + sizeof(number), sizeof(value) - sizeof(number)) == 0;
        printf("holds %lu, %s\n", (unsigned long)number, whole ? "whole" : "mixed");
    }
    return report(result);
}
SHELL_COMMAND(show, "show the long value", show);

static int receive(int argc, char **argv)
{
    static const torpor_peer_policy_t policy = { .max_jump = 100 };
    torpor_fresh_peer_t peer;
    int result = usable(argc, 2);

    if (result == 0) {
        result = torpor_peer_open(&peer, torpor_store_system(), key(KEY_PEER), &policy);
    }
    if (result == 0) {
        torpor_verdict_t verdict = torpor_peer_check(&peer, atol(argv[1]));
        printf("verdict: %s\n", torpor_verdict_name(verdict));
        result = verdict == TORPOR_FRESH ? torpor_peer_accept(&peer, atol(argv[1])) : 0;
    }
    return report(result);
}
SHELL_COMMAND(receive, "receive <number>", receive);

static int battery(int argc, char **argv)
{
    battery_low = argc == 2 && strcmp(argv[1], "low") == 0;
    return report(0);
}
SHELL_COMMAND(battery, "battery [low]", battery);

static int second(int argc, char **argv)
{
    static torpor_store_mtd_t region;
    torpor_counter_t counter;
    uint64_t number;
    int result = torpor_store_open_after_system(&region, SECOND_SIZE);

    if (argc == 2 && strcmp(argv[1], "format") == 0) {
        result = torpor_store_format(&region.store, &region.flash);
    }
    if (result == 0 &&
        (result = torpor_counter_open(&counter, &region.store, key(KEY_COUNTER))) == 0 &&
        (result = torpor_counter_next(&counter, &number)) == 0) {
        printf("second gave %lu\n", (unsigned long)number);
    }
    return report(result);
}
SHELL_COMMAND(second, "second [format]: take a number from the second store", second);

/* Native misses input that arrives just as it goes idle, until some other signal wakes it. */
static void keep_waking(void *timer)
{
    ztimer_set(ZTIMER_SEC, timer, 1);
}

int main(void)
{
    static ztimer_t timer = { .callback = keep_waking, .arg = &timer };
    char line[SHELL_DEFAULT_BUFSIZE];

    if (IS_USED(MODULE_STDIO_NATIVE)) {
        keep_waking(&timer);
    }

    puts("ready");
    shell_run(NULL, line, sizeof(line));
    return 0;
}
