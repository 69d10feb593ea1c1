/* One end of OSCORE and EDHOC on emulated flash. What it sends gathers in `sent`. */

#pragma once

#include "core/store/emulated_flash.h"
#include "torpor/edhoc.h"

#define STATION_SENT_MAX 4

typedef struct {
    size_t len;
    uint8_t bytes[1280];
} datagram_t;

typedef struct {
    emulated_flash_t *chip;
    torpor_store_t store;
    torpor_oscore_t oscore;
    torpor_edhoc_t edhoc;
    torpor_rng_t rng;
    torpor_oscore_config_t config;
    uint32_t now;
    unsigned sent_count;
    datagram_t sent[STATION_SENT_MAX];
} station_t;

/* Bytes written in hex */
datagram_t datagram_of(const char *hex);
torpor_bytes_t datagram_bytes(const datagram_t *datagram);

station_t *station_new(const emulated_geometry_t *geometry, uint64_t seed);
void station_free(station_t *station);

/* Restores power, forgets all that is in RAM, and takes `config` anew. */
void station_boot(station_t *station);

/* Endpoints differ in their ports alone. 0 is no address. */
torpor_oscore_peer_t station_peer(const char *name, uint16_t port);

/* Both empty `sent` first. Output that may leave as it is gets there too. */
int station_output(station_t *station, uint16_t to, const datagram_t *datagram);
/* Gives what the CoAP library would get; its length is 0 for nothing. */
datagram_t station_input(station_t *station, uint16_t from, const datagram_t *datagram);

/* A context in which the IDs are one byte each, and the secret depends on `secret` */
int station_share(station_t *station, const char *name, uint16_t port, uint8_t sender,
                  uint8_t recipient, uint8_t secret);

/* Has `station` trust the credential of `other`. */
int station_trust(station_t *station, station_t *other, const char *name, uint16_t port);
