/*
 * SPDX-License-Identifier: MIT
 */

/* Moves the node's link between the two addresses, by opening it again. */

#include <errno.h>
#include <string.h>

#include "modules.h"
#include "torpor/sensor/failover.h"
#include "torpor/sensor/link.h"

#define ONLINE (!IS_USED(MODULE_TORPOR_SENSOR_OFFLINE))

typedef char address_t[TORPOR_FAILOVER_ADDRESS_MAX + 1];

_Static_assert(sizeof(CONFIG_TORPOR_SENSOR_SECOND_BROKER) <= sizeof(address_t),
               "CONFIG_TORPOR_SENSOR_SECOND_BROKER is too long");

static address_t _first;
static bool _opened_second;

/* The link has the first address again if it cannot use this one. */
static int _open_second(const char *address)
{
    int result = torpor_node_link.open(address);

    _opened_second = result == 0;
    if (result < 0) {
        torpor_node_link.open(_first);
    }
    return result;
}

static int _open_first(void)
{
    _opened_second = false;
    return torpor_node_link.open(_first);
}

/* Not inlined, so that the address is off the stack during the exchange. */
__attribute__((noinline)) static int _turn_to_second(torpor_store_t *store)
{
    address_t stored = "";
    int len = torpor_store_get(store, TORPOR_FAILOVER_RECORD_ADDRESS, stored, sizeof(stored) - 1);
    const char *address = len > 0 ? stored : CONFIG_TORPOR_SENSOR_SECOND_BROKER;

    return *address ? _open_second(address) : -ETIMEDOUT;
}

static int _exchange(void *context, bool second, const torpor_coap_t *request,
                     torpor_coap_t *response)
{
    const torpor_failover_t *failover = context;
    int result = second == _opened_second ? 0 :
                 second                   ? _turn_to_second(failover->store) :
                                            _open_first();

    return result < 0 ? result : torpor_node_link.exchange(NULL, request, response);
}

/* The link retransmits for longer than a takeover lasts, so each address is asked once. */
static torpor_failover_t _failover = { .exchange = _exchange, .context = &_failover, .tries = 2 };

int torpor_node_failover_open(const char *first)
{
    if (strlen(first) >= sizeof(_first)) {
        return -EDESTADDRREQ;
    }
    strcpy(_first, first);

    int result =
        *CONFIG_TORPOR_SENSOR_SECOND_BROKER ? _open_second(CONFIG_TORPOR_SENSOR_SECOND_BROKER) : 0;
    return result < 0 ? result : _open_first();
}

int torpor_node_failover_exchange(void *context, const torpor_coap_t *request,
                                  torpor_coap_t *response)
{
    torpor_store_t *store = _failover.store = torpor_store_system();
    bool has_second =
        *CONFIG_TORPOR_SENSOR_SECOND_BROKER ||
        torpor_store_next(store, TORPOR_FAILOVER_RECORD_ADDRESS) == TORPOR_FAILOVER_RECORD_ADDRESS;
    (void)context;

    /* A factory reset erases a provisioned address, and with it the choice. */
    _failover.loaded &= has_second;
    return has_second ? torpor_failover_exchange(&_failover, request, response) :
                        _exchange(&_failover, false, request, response);
}

int torpor_provision_second_broker(torpor_store_t *store, torpor_bytes_t address)
{
    address_t text = "";

    if (address.len == 0 || address.len >= sizeof(text) || memchr(address.data, 0, address.len)) {
        return -EINVAL;
    }
    memcpy(text, address.data, address.len);
    if (ONLINE) {
        int result = _open_second(text);
        _open_first();
        if (result == -EDESTADDRREQ) {
            return -EINVAL;
        }
    }
    return torpor_store_put(store, TORPOR_FAILOVER_RECORD_ADDRESS, text, address.len);
}
