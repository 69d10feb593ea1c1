#include <stdlib.h>
#include <string.h>

#include "station.h"
#include "support/check.h"
#include "support/hex.h"

#define FLASH_SIZE 16384

datagram_t datagram_of(const char *hex)
{
    datagram_t datagram;

    datagram.len = hex_parse(datagram.bytes, sizeof(datagram.bytes), hex);
    return datagram;
}

torpor_bytes_t datagram_bytes(const datagram_t *datagram)
{
    return (torpor_bytes_t){ datagram->bytes, datagram->len };
}

static int _send(const torpor_oscore_path_t *path, const void *bytes, size_t len)
{
    station_t *station = path->link;

    CHECK(station->sent_count < STATION_SENT_MAX && len <= sizeof(station->sent->bytes));
    if (!station->chip->off) {
        station->sent[station->sent_count].len = len;
        memcpy(station->sent[station->sent_count++].bytes, bytes, len);
    }
    return 0;
}

station_t *station_new(const emulated_geometry_t *geometry, uint64_t seed)
{
    station_t *station = calloc(1, sizeof(*station));

    CHECK(station);
    size_t sectors = FLASH_SIZE / geometry->sector_size;
    station->chip =
        emulated_flash_new(geometry, (sectors < 2 ? 2 : sectors) * geometry->sector_size, seed);
    station->config = (torpor_oscore_config_t){ .store = &station->store,
                                                .send = _send,
                                                .reserve = CONFIG_TORPOR_OSCORE_RESERVE };
    torpor_rng_init(&station->rng, &seed, sizeof(seed));
    station_boot(station);
    return station;
}

void station_free(station_t *station)
{
    emulated_flash_free(station->chip);
    free(station);
}

void station_boot(station_t *station)
{
    emulated_flash_power_on(station->chip);
    CHECK_EQ(torpor_store_open(&station->store, &station->chip->flash), 0);
    CHECK_EQ(torpor_oscore_open(&station->oscore, &station->config), 0);
    torpor_edhoc_open(&station->edhoc, &station->oscore, &station->rng);
}

torpor_oscore_peer_t station_peer(const char *name, uint16_t port)
{
    torpor_oscore_peer_t peer = { .server.port = port };

    CHECK(strlen(name) < sizeof(peer.name));
    memcpy(peer.name, name, strlen(name));
    return peer;
}

int station_output(station_t *station, uint16_t to, const datagram_t *datagram)
{
    const torpor_oscore_path_t path = { .remote.port = to, .link = station };

    station->sent_count = 0;
    int result =
        torpor_oscore_output(&station->oscore, &path, datagram->bytes, datagram->len, station->now);
    if (result == TORPOR_OSCORE_PLAIN) {
        _send(&path, datagram->bytes, datagram->len);
    }
    return result;
}

datagram_t station_input(station_t *station, uint16_t from, const datagram_t *datagram)
{
    const torpor_oscore_path_t path = { .remote.port = from, .link = station };
    /* Of exactly its size, so that the sanitizer sees each byte too many */
    uint8_t *exact = malloc(datagram->len + !datagram->len);
    size_t len = datagram->len;
    datagram_t plain;

    CHECK(exact);
    memcpy(exact, datagram->bytes, len);
    station->sent_count = 0;
    plain.len = torpor_oscore_input(&station->oscore, &path, exact, len, station->now);
    CHECK(plain.len <= len);
    memcpy(plain.bytes, exact, plain.len);
    free(exact);
    return plain;
}

int station_share(station_t *station, const char *name, uint16_t port, uint8_t sender,
                  uint8_t recipient, uint8_t secret)
{
    const uint8_t bytes[TORPOR_OSCORE_SECRET_MIN] = { secret };
    const torpor_oscore_peer_t peer = station_peer(name, port);
    const torpor_oscore_master_t master = { .secret = { bytes, sizeof(bytes) },
                                            .sender = { &sender, 1 },
                                            .recipient = { &recipient, 1 } };

    return torpor_oscore_add(&station->oscore, &peer, &master);
}

int station_trust(station_t *station, station_t *other, const char *name, uint16_t port)
{
    torpor_edhoc_peer_t peer = { .peer = station_peer(name, port) };

    CHECK_EQ(torpor_edhoc_credential(&other->edhoc, &peer.trusted), 0);
    return torpor_edhoc_add_peer(&station->edhoc, &peer);
}
