/*
 * Counts the erases of the most worn sector under one workload.
 *
 * Arguments: geometry, flash size, workload (running, rebooting or receiving), number of events.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/store/emulated_flash.h"
#include "support/check.h"
#include "torpor/fresh/peer.h"

#define PEERS 32

static torpor_store_t store;

static void send_readings(emulated_flash_t *chip, uint64_t events, bool rebooting)
{
    torpor_counter_t counter;
    uint64_t number;

    for (uint64_t event = 0; event < events; event++) {
        if (event == 0 || rebooting) {
            CHECK_EQ(torpor_store_open(&store, &chip->flash), 0);
            CHECK_EQ(torpor_counter_open(&counter, &store, 0), 0);
        }
        CHECK_EQ(torpor_counter_next(&counter, &number), 0);
    }
}

/* Every message is written before it is accepted, so that a reboot refuses no new one. */
static void receive(emulated_flash_t *chip, uint64_t events)
{
    static const torpor_peer_policy_t policy = { .max_jump = 1, .reserve = 0 };
    torpor_fresh_peer_t peers[PEERS];

    CHECK_EQ(torpor_store_open(&store, &chip->flash), 0);
    for (unsigned peer = 0; peer < PEERS; peer++) {
        CHECK_EQ(torpor_peer_open(&peers[peer], &store, peer, &policy), 0);
    }
    for (uint64_t event = 0; event < events; event++) {
        CHECK_EQ(torpor_peer_accept(&peers[event % PEERS], 1 + event / PEERS), 0);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 5);
    emulated_flash_t *chip =
        emulated_flash_new(emulated_geometry(argv[1]), strtoul(argv[2], NULL, 10), 1);
    uint64_t events = strtoull(argv[4], NULL, 10);

    if (strcmp(argv[3], "receiving") == 0) {
        receive(chip, events);
    }
    else {
        send_readings(chip, events, strcmp(argv[3], "rebooting") == 0);
    }
    printf("%" PRIu32 "\n", emulated_flash_wear(chip));
    emulated_flash_free(chip);
    return 0;
}
