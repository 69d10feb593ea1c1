/* A broker and its sensors in one process, on a driven clock, with a radio that loses packets. */

#pragma once

#include "core/store/emulated_flash.h"
#include "torpor/broker.h"
#include "torpor/linux/database.h"
#include "torpor/sensor.h"

#define SITE_SLOTS    32
#define SITE_EPOCH    1800000000
#define SITE_BUF_SIZE 640
#define SITE_COMMANDS 256

typedef struct {
    uint64_t seed;
    uint32_t seconds;
    unsigned loss_percent; /* of packets, in each direction */
    bool down;             /* nothing reaches the broker */
    unsigned registrations;
    unsigned forks;
    unsigned notifications;
    torpor_rng_t rng;
    torpor_key_t controller;

    char folder[64];
    torpor_database_t *database; /* or else the flash */
    emulated_flash_t *flash;
    torpor_store_t store;
    torpor_broker_slot_t slots[SITE_SLOTS];
    torpor_broker_observer_t observers[2];
    torpor_broker_config_t config;
    torpor_broker_t broker;
} site_t;

typedef struct {
    const emulated_geometry_t *geometry;
    size_t store_size;
    size_t backlog_size;
} node_board_t;

typedef struct {
    site_t *site;
    uint32_t clock_offset; /* of its steady clock from the site's */
    /* Optional: hears each transmission; `first` is false for a retransmission. */
    void (*overhear)(void *context, const torpor_coap_t *request, bool first);
    void *overhear_context;
    torpor_broker_peer_t peer;
    emulated_flash_t *flash;
    emulated_flash_t *backlog_flash; /* or NULL */
    torpor_store_t store;
    torpor_store_t backlog;
    torpor_sensor_config_t config;
    torpor_sensor_t sensor;
    unsigned sent;        /* messages, without retransmissions */
    unsigned confirmable; /* those that asked for a reply */
    unsigned ratchets;
    uint8_t runs[SITE_COMMANDS]; /* of the command "count", by its argument */
    uint8_t buf[SITE_BUF_SIZE];
    uint8_t answer[CONFIG_TORPOR_BROKER_BLOCK_SIZE];
} node_t;

/* With `history` the broker keeps its state in SQLite, as on Linux; without, in flash. */
site_t *site_new(uint64_t seed, bool history);
void site_free(site_t *site);

/* Loses whatever the broker has not committed. */
void site_reboot_broker(site_t *site);
void site_pass(site_t *site, uint32_t seconds);

/* Asks the broker as a client would. The answer is valid until the broker is used again. */
torpor_coap_t site_ask(site_t *site, torpor_coap_t *request, const char *prefix, const node_t *node,
                       const char *suffix);

/* Signs a command whose `argument` is one CBOR item; returns the length. */
size_t site_sign_order(const torpor_key_t *key, const node_t *target, uint8_t counter,
                       const char *name, torpor_bytes_t argument, uint8_t buf[TORPOR_COMMAND_MAX]);
/* Signs the command "count" with its own counter as argument; returns the length. */
size_t site_sign_command(const torpor_key_t *key, const node_t *target, uint8_t counter,
                         uint8_t buf[TORPOR_COMMAND_MAX]);
/* Has the site's controller queue it; returns the CoAP code. */
uint8_t site_command(site_t *site, const node_t *node, uint8_t counter);

/* Visits each number that a batch says carried no reading. */
void site_visit_skipped(const torpor_cose_t *batch, void (*visit)(void *context, uint64_t number),
                        void *context);

/* A booted sensor with the topics "temp" and "air", and a backlog of that many readings or none. */
node_t *node_new(site_t *site, torpor_curve_t curve, uint16_t backlog);
node_t *node_new_on(const node_board_t *board, site_t *site, torpor_curve_t curve,
                    uint16_t backlog);
void node_free(node_t *node);
bool node_powered(const node_t *node);
/* Restores power and boots; returns as torpor_sensor_open does. */
int node_boot(node_t *node);
int node_publish(node_t *node, unsigned topic, int64_t value);
/* The first value of what the broker serves on "temp". */
int64_t node_served(node_t *node);
/* The readings in the history of a site with one sensor. `copies`, unless NULL, counts repeats. */
unsigned node_stored(const node_t *node, unsigned *copies);
