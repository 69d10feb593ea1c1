/*
 * One station, for support/oscore.py. Each line is a command, a port, and bytes in hex or `-`.
 * The answer is a number, the bytes that result, and each datagram that was sent.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "station.h"
#include "support/check.h"
#include "support/hex.h"
#include "torpor/sign.h"

static station_t *_station;

static const char *_word(void)
{
    const char *word = strtok(NULL, " \n");

    return !word || strcmp(word, "-") == 0 ? "" : word;
}

static int _add(uint16_t port)
{
    const torpor_oscore_peer_t peer = station_peer("peer", port);
    datagram_t given[5];

    for (size_t i = 0; i < TORPOR_COUNT(given); i++) {
        given[i] = datagram_of(_word());
    }
    const torpor_oscore_master_t master = { datagram_bytes(&given[0]), datagram_bytes(&given[1]),
                                            datagram_bytes(&given[2]), datagram_bytes(&given[3]),
                                            datagram_bytes(&given[4]) };
    return torpor_oscore_add(&_station->oscore, &peer, &master);
}

static int _make_key(torpor_curve_t curve, bool by_value, datagram_t *credential)
{
    CHECK_EQ(torpor_edhoc_make_key(&_station->edhoc, curve, torpor_text(""), by_value), 0);
    torpor_edhoc_credential_t made;
    CHECK_EQ(torpor_edhoc_credential(&_station->edhoc, &made), 0);
    credential->len = made.len;
    memcpy(credential->bytes, made.bytes, made.len);
    return 0;
}

static int _run(const char *command, uint16_t number, datagram_t *result)
{
    if (strcmp(command, "add") == 0) {
        return _add(number);
    }
    datagram_t given = datagram_of(_word());
    if (strcmp(command, "in") == 0) {
        *result = station_input(_station, number, &given);
        return 0;
    }
    if (strcmp(command, "out") == 0) {
        return station_output(_station, number, &given);
    }
    if (strcmp(command, "key") == 0) { /* the number is the suite; any bytes mean by value */
        return _make_key(number ? TORPOR_CURVE_P256 : TORPOR_CURVE_25519, given.len, result);
    }
    if (strcmp(command, "trust") == 0 || strcmp(command, "vouched") == 0) {
        torpor_edhoc_peer_t peer = { .peer = station_peer(command, number),
                                     .trusted.len = given.len };
        CHECK(given.len <= sizeof(peer.trusted.bytes));
        memcpy(peer.trusted.bytes, given.bytes, given.len);
        return torpor_edhoc_add_peer(&_station->edhoc, &peer);
    }
    if (strcmp(command, "vouch") == 0) { /* with the seed of an Ed25519 key */
        torpor_key_t key;
        CHECK_EQ(torpor_key_import(&key, TORPOR_CURVE_25519, given.bytes), 0);
        return torpor_edhoc_vouch(&_station->edhoc, &key);
    }
    CHECK(strcmp(command, "boot") == 0); /* the number is the reserve */
    _station->config.reserve = number;
    station_boot(_station);
    return 0;
}

static void _show(const datagram_t *datagram)
{
    printf(datagram->len ? " " : " -");
    hex_print(datagram->bytes, datagram->len);
}

int main(int argc, char **argv)
{
    static char line[4096];

    _station = station_new(&EMULATED_NRF52, argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
    while (fgets(line, sizeof(line), stdin)) {
        const char *command = strtok(line, " ");
        uint16_t number = (uint16_t)strtoul(_word(), NULL, 10);
        datagram_t result = { 0 };

        _station->sent_count = 0;
        printf("%d", _run(command, number, &result));
        _show(&result);
        for (unsigned i = 0; i < _station->sent_count; i++) {
            _show(&_station->sent[i]);
        }
        printf("\n");
        fflush(stdout);
    }
    station_free(_station);
    return 0;
}
