/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A client and a server in one process, which take turns over a wire in memory. Nothing leaves the
 * process, so keys and random numbers are fixed: a count repeats, and nothing here is secret.
 *
 * pair.c, wire.c and peer_mbedtls.c also run on an emulated board, in tests/bench/tls/firmware.
 */

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What fits into IPv6's minimum MTU behind a UDP header */
#define PAIR_MTU          1232
#define PAIR_SERVER_NAME  "server.example"
#define PAIR_PSK_IDENTITY "sensor-1"

/* What a handshake returns when it needs the peer's next flight; errors are negative */
#define PAIR_WAITING 1

/* Both libraries report errors as negative numbers. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried = (call);                                                                        \
        if (tried < 0) {                                                                           \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

typedef enum {
    CLIENT,
    SERVER,
    SIDES,
} side_t;

typedef struct {
    const uint8_t *data;
    size_t len;
} blob_t;

typedef struct {
    const char *suite;
    const char *curve;
    unsigned dh_bits;
    size_t psk_len;
    bool datagram;
    bool mutual;
    bool raw_keys;
    /* In DER, and empty for a suite without certificates. Both sides have the same key. */
    blob_t key;
    blob_t public_key;
    blob_t authority;
    blob_t certificate[SIDES];
} job_t;

/* A TLS library. close() follows every open(), failed or not. */
typedef struct {
    int (*open)(side_t side, const job_t *job);
    int (*handshake)(side_t side);
    int (*reconnect)(side_t side);
    int (*write)(side_t side, const uint8_t *data, size_t len);
    int (*read)(side_t side, uint8_t *data, size_t size);
    void (*close)(side_t side);
    const char *(*explain)(int error);
} library_t;

extern const library_t pair_mbedtls;
extern const library_t pair_gnutls;
extern const uint8_t pair_psk[32];

/*
 * Runs a full handshake, three records and a resumed handshake. Prints
 *     turn PHASE SIDE SIZE...    for each turn, with the sizes that it sent
 *     heap SIDE BYTES            for each side
 *     ok | error CAUSE
 */
bool pair_run(const library_t *library, const job_t *job);

/* The platform reports each allocation and release here. */
void pair_note_heap(ptrdiff_t change);

/* These bracket each turn and do nothing: a profiler or an emulator watches for them. */
void meter_start(void);
void meter_stop(void);

void wire_reset(bool datagram);
/* Returns false if the wire is full. */
bool wire_send(side_t from, const uint8_t *data, size_t len);
/* Returns 0 if nothing waits. */
size_t wire_receive(side_t to, uint8_t *data, size_t size);
bool wire_waiting(side_t to);
/* Prints the size of each write since the last call. */
void wire_print_sent(void);
