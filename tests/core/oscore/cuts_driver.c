/*
 * Two stations lose power at any flash operation, while the network loses, reorders and replays.
 * A line `CUTS SEED FLAW` is answered with counts in JSON. A FLAW other than `none` deletes the
 * `counter`, the `window` or the `context` at each boot, to show that the counts would notice.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "station.h"
#include "support/check.h"
#include "support/seeded.h"
#include "torpor/crypto/aes.h"
#include "torpor/oscore/keying.h"
#include "torpor/store/keys.h"

#define STEPS      1500
#define TABLE_SIZE 8192
#define TAPE_SIZE  (4 * STEPS)
#define AIR_SIZE   4

typedef struct {
    uint64_t key;
    uint64_t value;
} entry_t;

typedef struct {
    unsigned to;
    uint16_t len;
    uint8_t bytes[128];
} flight_t;

static struct {
    unsigned long power_cuts, nonces, repeated_nonces, requests, responses, replays_tried,
        accepted_replays, handshakes, handshakes_after_reboot, stuck;
} _counts;

/* One pair's life */
static struct {
    station_t *stations[2];
    datagram_t request[2];     /* the latest of each */
    datagram_t observation[2]; /* the latest that each serves */
    entry_t nonces[TABLE_SIZE];
    entry_t accepted[TABLE_SIZE];
    flight_t tape[TAPE_SIZE];
    unsigned taped, carried;
    uint16_t serial;
    bool both_ask, settled, rekeying, answered;
} _life;

static uint64_t _seed;
static uint16_t _flaw;

static uint64_t _hash(uint64_t hash, const void *data, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    }
    return hash;
}

static entry_t *_find(entry_t *table, uint64_t key)
{
    size_t at = key % TABLE_SIZE;

    while (table[at].key && table[at].key != key) {
        at = (at + 1) % TABLE_SIZE;
    }
    return &table[at];
}

int __real_torpor_ccm_seal(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out,
                           const void *in, size_t len, uint8_t *tag);
int __wrap_torpor_ccm_seal(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out,
                           const void *in, size_t len, uint8_t *tag);

int __wrap_torpor_ccm_seal(const torpor_aes_t *aes, const torpor_ccm_t *ccm, void *out,
                           const void *in, size_t len, uint8_t *tag)
{
    uint8_t of_key[TORPOR_AES_BLOCK_SIZE] = { 0 };
    torpor_aes_encrypt(aes, of_key, of_key);
    entry_t use = { _hash(_hash(1, of_key, sizeof(of_key)), ccm->nonce, ccm->nonce_len),
                    _hash(_hash(1, ccm->aad, ccm->aad_len), in, len) };
    entry_t *earlier = _find(_life.nonces, use.key);

    _counts.nonces += !earlier->key;
    _counts.repeated_nonces += earlier->key && earlier->value != use.value;
    *earlier = use;
    return __real_torpor_ccm_seal(aes, ccm, out, in, len, tag);
}

static void _boot(unsigned side)
{
    station_t *station = _life.stations[side];

    station_boot(station);
    if (_flaw) {
        CHECK_EQ(torpor_store_delete(&station->store, _flaw), 0);
        station_boot(station);
    }
    _life.request[side].len = _life.observation[side].len = 0;
    _life.rekeying &= side != 0;
}

static bool _has_context(const station_t *station)
{
    for (unsigned i = 0; i < CONFIG_TORPOR_OSCORE_CONTEXTS; i++) {
        if (station->oscore.contexts[i].record.generation) {
            return true;
        }
    }
    return false;
}

/* Puts what the station sent on the air. False if it lost power, and has booted again. */
static bool _after_call(unsigned side)
{
    station_t *station = _life.stations[side];

    for (unsigned i = 0; i < station->sent_count; i++) {
        const datagram_t *sent = &station->sent[i];
        torpor_oscore_message_t message;
        CHECK(_life.taped < TAPE_SIZE && sent->len <= sizeof(_life.tape->bytes));
        flight_t *flight = &_life.tape[_life.taped++];
        *flight = (flight_t){ .to = !side, .len = (uint16_t)sent->len };
        memcpy(flight->bytes, sent->bytes, sent->len);

        CHECK(torpor_oscore_parse(&message, sent->bytes, sent->len));
        if (torpor_oscore_option(&message, TORPOR_COAP_URI_PATH).data) {
            _counts.handshakes++;
            _counts.handshakes_after_reboot += _life.settled && !_life.rekeying;
        }
    }
    bool cut = station->chip->off;
    if (cut) {
        _counts.power_cuts++;
        _boot(side);
    }
    _life.settled |= _has_context(_life.stations[0]) && _has_context(_life.stations[1]);
    return !cut;
}

static void _output(unsigned side, const datagram_t *datagram)
{
    if (datagram->len > 0) {
        station_output(_life.stations[side], (uint16_t)(1 + !side), datagram);
        _after_call(side);
    }
}

static void _ask(unsigned side, bool observe)
{
    datagram_t *request = &_life.request[side];

    *request = datagram_of(observe ? "42010000 0000 60 5174 ff0000" : "42020000 0000 b174 ff0000");
    torpor_be_put(request->bytes + 2, 2, ++_life.serial);
    torpor_be_put(request->bytes + 4, 2, _life.serial);
    torpor_be_put(request->bytes + request->len - 2, 2, _life.serial);
    _life.answered &= side != 0;
    _output(side, request);
}

/* No two responses are alike, so one nonce under two of them shows. */
static void _respond(unsigned side, datagram_t response, unsigned type, bool observe)
{
    const size_t head = 9;

    response.bytes[0] = (uint8_t)(0x45 | type << 4);
    response.bytes[1] = TORPOR_COAP_CONTENT;
    response.bytes[head] = 0x60;
    response.bytes[head + observe] = TORPOR_OSCORE_PAYLOAD_MARKER;
    response.len = head + observe + 3;
    torpor_be_put(response.bytes + response.len - 2, 2, ++_life.serial);
    _output(side, &response);
}

static void _deliver(const flight_t *flight)
{
    unsigned side = flight->to;
    datagram_t datagram = { .len = flight->len };
    torpor_oscore_message_t outer;

    memcpy(datagram.bytes, flight->bytes, flight->len);
    CHECK(torpor_oscore_parse(&outer, datagram.bytes, datagram.len));
    datagram_t plain = station_input(_life.stations[side], (uint16_t)(1 + !side), &datagram);
    if (!_after_call(side) || plain.len == 0 ||
        !torpor_oscore_option(&outer, TORPOR_OSCORE_OPTION).data) {
        return;
    }
    uint64_t tag = _hash(1, outer.tail, sizeof(outer.tail));
    entry_t *earlier = _find(_life.accepted, tag);
    _counts.accepted_replays += earlier->key != 0;
    earlier->key = tag;

    if (plain.bytes[1] >= TORPOR_COAP_CREATED) {
        _counts.responses++;
        if (_life.request[side].len && !memcmp(plain.bytes + 4, _life.request[side].bytes + 4, 2)) {
            _life.request[side].len = 0;
            _life.answered |= side == 0 && plain.bytes[1] == TORPOR_COAP_CONTENT;
        }
        return;
    }
    _counts.requests++;
    bool observe = plain.bytes[1] == TORPOR_COAP_GET;
    if (observe) {
        _life.observation[side] = plain;
    }
    _respond(side, plain, TORPOR_COAP_ACK, observe);
}

static bool _one_in(uint32_t number)
{
    return seeded_below(&_seed, number) == 0;
}

static void _step(void)
{
    unsigned side = seeded_below(&_seed, 2);
    station_t *station = _life.stations[side];
    unsigned waiting = _life.taped - _life.carried;
    unsigned choice = seeded_below(&_seed, 100);

    _life.stations[0]->now = _life.stations[1]->now += 3000;
    if (waiting > AIR_SIZE || (waiting > 0 && choice < 45)) {
        const flight_t *next = &_life.tape[_life.carried++];
        if (!_one_in(10)) {
            _deliver(next);
        }
    }
    else if (choice < 60) {
        _ask(_life.both_ask && _life.settled ? side : 0, _one_in(5));
    }
    else if (choice < 65) {
        _output(side, &_life.request[side]);
    }
    else if (choice < 70 && _life.observation[side].len) {
        _respond(side, _life.observation[side], TORPOR_COAP_NON, true);
    }
    else if (choice < 85 && _life.taped > 0) {
        unsigned depth = _one_in(3) || _life.taped < 16 ? _life.taped : 16;
        _counts.replays_tried++;
        _deliver(&_life.tape[_life.taped - 1 - seeded_below(&_seed, depth)]);
    }
    else if (choice < 97) {
        emulated_flash_cut_after(station->chip, seeded_below(&_seed, _one_in(4) ? 60 : 4));
    }
    else if (choice < 99) {
        _boot(side);
    }
    else if (!_life.both_ask && _life.answered && !_life.rekeying) {
        _life.rekeying = torpor_oscore_rekey(&_life.stations[0]->oscore, "b") == 0;
    }
}

static void _live(void)
{
    const emulated_geometry_t *geometry =
        &emulated_geometries[seeded_below(&_seed, (uint32_t)emulated_geometry_count)];
    bool shared = _one_in(3);

    memset(&_life, 0, sizeof(_life));
    _life.both_ask = _one_in(2);
    for (unsigned side = 0; side < 2; side++) {
        station_t *station = _life.stations[side] = station_new(geometry, seeded_next(&_seed));
        station->config.reserve = _one_in(3) ? 0 : _one_in(2) ? 4 : CONFIG_TORPOR_OSCORE_RESERVE;
        station_boot(station);
        CHECK_EQ(torpor_edhoc_make_key(&station->edhoc, TORPOR_CURVE_25519, torpor_text(""), false),
                 0);
    }
    for (unsigned side = 0; side < 2; side++) {
        const char *name = side ? "a" : "b";
        CHECK_EQ(shared ?
                     station_share(_life.stations[side], name, 1 + !side, side, !side, 1) :
                     station_trust(_life.stations[side], _life.stations[!side], name, 1 + !side),
                 0);
    }
    for (unsigned step = 0; step < STEPS; step++) {
        _step();
    }

    /* Once the faults stop, a request must get through. */
    _boot(0);
    _boot(1);
    _life.carried = _life.taped;
    _ask(0, false);
    while (_life.carried < _life.taped) {
        _deliver(&_life.tape[_life.carried++]);
    }
    _counts.stuck += !_life.answered;
    station_free(_life.stations[0]);
    station_free(_life.stations[1]);
}

int main(void)
{
    char line[80];

    while (fgets(line, sizeof(line), stdin)) {
        char *flaw;
        unsigned long cuts = strtoul(line, &flaw, 10);
        _seed = strtoul(flaw, &flaw, 10);
        _flaw = strstr(flaw, "counter") ? TORPOR_KEYS_OSCORE :
                strstr(flaw, "context") ? TORPOR_KEYS_OSCORE + 0x40 :
                strstr(flaw, "window")  ? TORPOR_KEYS_OSCORE + 0x80 :
                                          0;
        memset(&_counts, 0, sizeof(_counts));
        while (_counts.power_cuts < cuts) {
            _live();
        }
#define SHOW(name) printf("\"" #name "\": %lu, ", _counts.name)
        printf("{");
        SHOW(power_cuts);
        SHOW(nonces);
        SHOW(repeated_nonces);
        SHOW(requests);
        SHOW(responses);
        SHOW(replays_tried);
        SHOW(accepted_replays);
        SHOW(handshakes);
        SHOW(handshakes_after_reboot);
        printf("\"stuck\": %lu}\n", _counts.stuck);
    }
    return 0;
}
