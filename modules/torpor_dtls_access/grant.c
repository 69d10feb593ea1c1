/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "document.h"
#include "torpor/crypto.h"

static void _put_list(torpor_cbor_writer_t *writer, torpor_dtls_list_t list)
{
    size_t count = 0;
    for (torpor_dtls_list_t walk = list; walk.left > 0 && !walk.failed; count++) {
        torpor_cbor_skip(&walk);
    }
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, count);
    torpor_cbor_put_raw(writer, list.next, list.left);
}

/* A gateway that holds the long-term keys could make any ticket, so its own need not expire. */
static uint32_t _expiry(const torpor_dtls_policy_t *database, const torpor_dtls_entry_t *sensor,
                        uint32_t gateway, uint32_t hour)
{
    uint32_t lifetime =
        gateway == TORPOR_DTLS_LOCAL_GATEWAY ? 0 : torpor_dtls_ticket_lifetime(database, sensor);

    return lifetime > 0 ? hour - hour % (lifetime / 2) + lifetime : 0;
}

static void _put_pass(torpor_cbor_writer_t *writer, const torpor_dtls_entry_t *sensor,
                      uint32_t gateway, uint32_t expiry)
{
    struct {
        torpor_dtls_pass_t pass;
        uint8_t expiry[TORPOR_DTLS_EXPIRY_SIZE];
    } timed = { 0 };
    torpor_dtls_pass_t *pass = &timed.pass;
    torpor_dtls_ticket_secret_t secret;

    torpor_be_put(pass->ticket.generation, 4, sensor->generation);
    torpor_be_put(pass->ticket.gateway, 4, gateway);
    torpor_be_put(timed.expiry, sizeof(timed.expiry), expiry);
    writer->failed |= !torpor_dtls_ticket_derive_until(torpor_dtls_cipher, &secret, sensor->secret,
                                                       &pass->ticket, expiry);
    memcpy(pass->ticket.tag, secret.tag, sizeof(secret.tag));
    memcpy(pass->key, secret.key, sizeof(secret.key));
    torpor_cbor_put_bytes(writer, &timed, expiry > 0 ? sizeof(timed) : sizeof(*pass));

    torpor_wipe(&secret, sizeof(secret));
    torpor_wipe(&timed, sizeof(timed));
}

/* The secret is a sensor's last field; all before it is copied. */
static void _put_public_fields(torpor_cbor_writer_t *writer, torpor_dtls_list_t at_sensor)
{
    const uint8_t *start = at_sensor.next;

    torpor_cbor_get_head(&at_sensor, TORPOR_CBOR_ARRAY);
    for (unsigned field = 1; field < SENSOR_FIELDS; field++) {
        torpor_cbor_skip(&at_sensor);
    }
    torpor_cbor_put_raw(writer, start, (size_t)(at_sensor.next - start));
}

static bool _serves(uint32_t gateway, torpor_dtls_list_t patterns,
                    const torpor_dtls_entry_t *sensor)
{
    bool served = gateway == TORPOR_DTLS_LOCAL_GATEWAY;
    while (!served && patterns.left > 0 && !patterns.failed) {
        served = torpor_dtls_name_matches(torpor_cbor_get_text(&patterns), sensor->name);
    }
    return served;
}

static void _put_sensors(torpor_cbor_writer_t *writer, const torpor_dtls_policy_t *database,
                         uint32_t gateway, torpor_dtls_list_t patterns, uint32_t hour)
{
    torpor_dtls_list_t sensors = database->sensors;
    torpor_dtls_entry_t sensor;
    size_t count = 0;

    for (torpor_dtls_list_t walk = sensors; torpor_dtls_next_sensor(&walk, &sensor);) {
        count += _serves(gateway, patterns, &sensor);
    }
    torpor_cbor_put_head(writer, TORPOR_CBOR_ARRAY, count);

    for (torpor_dtls_list_t at = sensors; torpor_dtls_next_sensor(&sensors, &sensor);
         at = sensors) {
        if (_serves(gateway, patterns, &sensor)) {
            _put_public_fields(writer, at);
            _put_pass(writer, &sensor, gateway, _expiry(database, &sensor, gateway, hour));
        }
    }
}

int torpor_dtls_grant_at(const torpor_dtls_policy_t *database, uint32_t gateway, uint32_t hour,
                         void *out, size_t size)
{
    torpor_dtls_list_t patterns = torpor_cbor_reader(NULL, 0);
    torpor_bytes_t name;

    if (database->is_grant) {
        return -EINVAL;
    }
    if (gateway != TORPOR_DTLS_LOCAL_GATEWAY &&
        !torpor_dtls_find_gateway(database, gateway, &name, &patterns)) {
        return -ENOENT;
    }

    torpor_cbor_writer_t writer = torpor_cbor_writer(out, size);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, DOCUMENT_FIELDS);
    torpor_cbor_put_text(&writer, GRANT_LABEL, strlen(GRANT_LABEL));
    torpor_cbor_put_int(&writer, DOCUMENT_VERSION);
    _put_list(&writer, database->authorities);
    _put_list(&writer, database->revocations);
    _put_list(&writer, database->rules);
    _put_sensors(&writer, database, gateway, patterns, hour);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, 0);
    return torpor_cbor_written(&writer);
}

int torpor_dtls_grant(const torpor_dtls_policy_t *database, uint32_t gateway, void *out,
                      size_t size)
{
    return torpor_dtls_grant_at(database, gateway, 0, out, size);
}
