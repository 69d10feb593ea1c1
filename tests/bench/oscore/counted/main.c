#include <string.h>

#include "torpor/edhoc.h"
#include "torpor/sign.h"

#define SECTOR_SIZE 1024
#define SECTORS     4

/* The benchmark provides the memory, which is more than the board has. */
typedef struct {
    torpor_flash_t flash;
    uint8_t cells[SECTORS * SECTOR_SIZE];
    torpor_store_t store;
    torpor_oscore_t oscore;
    torpor_edhoc_t edhoc;
    torpor_rng_t rng;
} end_t;

static int _read(torpor_flash_t *flash, uint32_t address, void *buf, size_t len)
{
    memcpy(buf, ((end_t *)(void *)flash)->cells + address, len);
    return 0;
}

static int _write(torpor_flash_t *flash, uint32_t address, const void *data, size_t len)
{
    memcpy(((end_t *)(void *)flash)->cells + address, data, len);
    return 0;
}

static int _erase(torpor_flash_t *flash, uint32_t sector)
{
    memset(((end_t *)(void *)flash)->cells + sector * SECTOR_SIZE, 0xff, SECTOR_SIZE);
    return 0;
}

/* The link is a buffer for the length and the bytes. */
static int _send(const torpor_oscore_path_t *path, const void *datagram, size_t len)
{
    *(uint32_t *)path->link = len;
    memcpy((uint32_t *)path->link + 1, datagram, len);
    return 0;
}

int bench_open(end_t *end)
{
    static const torpor_flash_ops_t ops = { .read = _read, .write = _write, .erase = _erase };
    const torpor_oscore_config_t config = { &end->store, _send, CONFIG_TORPOR_OSCORE_RESERVE,
                                            false };

    end->flash = (torpor_flash_t){ &ops, SECTOR_SIZE, SECTORS, 4, 0xff };
    torpor_rng_init(&end->rng, &end, sizeof(end));
    if (torpor_store_format(&end->store, &end->flash) ||
        torpor_oscore_open(&end->oscore, &config)) {
        return -1;
    }
    torpor_edhoc_open(&end->edhoc, &end->oscore, &end->rng);
    return torpor_edhoc_make_key(&end->edhoc, TORPOR_CURVE_P256, torpor_text(""), false);
}

int bench_trust(end_t *end, end_t *other, bool vouched)
{
    torpor_edhoc_peer_t peer = { .peer = { .server.port = 1, .name = "peer" } };
    torpor_key_t key;

    torpor_edhoc_credential(&other->edhoc, &peer.trusted);
    if (vouched) {
        torpor_key_generate(&key, TORPOR_SIGN_CURVE, &other->rng);
        torpor_edhoc_vouch(&other->edhoc, &key);
        torpor_identity(peer.trusted.bytes, &key.public_key);
        peer.trusted.len = TORPOR_IDENTITY_SIZE;
    }
    return torpor_edhoc_add_peer(&end->edhoc, &peer);
}

int bench_output(end_t *end, void *link, const uint8_t *datagram, size_t len)
{
    const torpor_oscore_path_t path = { .remote.port = 1, .link = link };

    return torpor_oscore_output(&end->oscore, &path, datagram, len, 0);
}

int bench_input(end_t *end, void *link, uint8_t *datagram, size_t len)
{
    const torpor_oscore_path_t path = { .remote.port = 1, .link = link };

    return torpor_oscore_input(&end->oscore, &path, datagram, len, 0);
}

int main(void)
{
    return 0;
}
