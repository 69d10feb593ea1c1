/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "instance.h"
#include "server.h"
#include "shared_address.h"
#include "torpor/broker/handover.h"
#include "torpor/linux/system.h"
#include "udp.h"

/* Each change writes them all, so further ones must register again. */
#define OBSERVERS_MAX 10000
#define SAVED_MAX     ((size_t)(OBSERVERS_MAX + 1) * TORPOR_BROKER_OBSERVATION_MAX)

static coap_address_t _address;
static void *_link;
static bool _resumed;
static uint8_t _saved[SAVED_MAX]; /* as the database has them */
static size_t _saved_len;

void shared_address_open(const options_t *options)
{
    if (options->shared_address) {
        _address = server_resolve(options->shared_address, 0);
        torpor_endpoint_t endpoint = torpor_linux_coap_endpoint(&_address);
        _link = udp_link_at(endpoint.address);
        udp_hold(_link, true);
    }
}

void shared_address_begin(torpor_postgres_t *site)
{
    int len = _link ? torpor_postgres_get_observers(site, _saved, sizeof(_saved)) : 0;

    _saved_len = len > 0 ? (size_t)len : 0;
    _resumed = false;
    torpor_broker_continue_observe(&instance, (torpor_bytes_t){ _saved, _saved_len });
}

/* From any other address, a notification would be reset, and that ends an observation. */
static bool _is_here(void)
{
    int probe = socket(_address.addr.sa.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool here = probe >= 0 && bind(probe, &_address.addr.sa, _address.size) == 0;

    if (probe >= 0) {
        close(probe);
    }
    return here;
}

void shared_address_tend(torpor_postgres_t *site)
{
    static uint8_t current[SAVED_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(current, sizeof(current));

    if (!_resumed) {
        if (!_link || !_is_here()) {
            return;
        }
        torpor_broker_resume_observers(&instance, _link, (torpor_bytes_t){ _saved, _saved_len });
        _resumed = true;
    }
    torpor_broker_save_observers(&instance, _link, &writer);
    torpor_bytes_t bytes = { current, writer.len };
    if (!torpor_bytes_equal(bytes, _saved, _saved_len)) {
        torpor_postgres_put_observers(site, bytes);
        memcpy(_saved, current, _saved_len = bytes.len);
    }
}

void shared_address_end(torpor_postgres_t *site)
{
    shared_address_tend(site);
    torpor_broker_dismiss(&instance, _link);
}
