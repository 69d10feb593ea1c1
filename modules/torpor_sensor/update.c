/*
 * SPDX-License-Identifier: MIT
 */

/* Sends one update, and draws the consequences from its reply or from the lack of one. */

#include <errno.h>
#include <string.h>

#include "internal.h"

torpor_cbor_writer_t torpor_sensor_body(const torpor_sensor_t *sensor, size_t start, size_t end)
{
    size_t reserved = TORPOR_ENVELOPE_SIZE + (WITH_SEAL ? TORPOR_SEAL_SIZE : 0);

    if (end < start + reserved) {
        return torpor_cbor_writer(sensor->config->buf, 0);
    }
    return torpor_cbor_writer(sensor->config->buf + start + TORPOR_ENVELOPE_SIZE,
                              end - start - reserved);
}

/* If this write fails, the count in RAM still does its work until the next boot. */
static void _set_misses(torpor_sensor_t *sensor, uint8_t misses)
{
    if (misses != sensor->registration.misses && misses <= CONFIG_TORPOR_SENSOR_MISSES) {
        sensor->registration.misses = misses;
        torpor_registration_save(sensor->config->store, &sensor->registration);
    }
}

void torpor_sensor_heed(torpor_sensor_t *sensor, const torpor_reply_t *reply)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_registration_t *registration = &sensor->registration;
    bool succeeded = reply->successor.len == TORPOR_IDENTITY_SIZE;

    sensor->heard = true;
    registration->unversioned = false;
    if (reply->time > 0 && config->set_time) {
        config->set_time(config->context, reply->time, false);
    }
    if (succeeded && memcmp(registration->pin, reply->successor.data, TORPOR_IDENTITY_SIZE) != 0) {
        memcpy(registration->pin, reply->successor.data, TORPOR_IDENTITY_SIZE);
        registration->misses = 0;
    }
    /* A new number can be a replay only if the flash was put back to an older state. No reading goes
     * out then until a registration succeeds, with a number above all that the broker has. */
    bool restored = reply->status == TORPOR_STATUS_REPLAYED;
    if (restored) {
        memset(registration->described, 0, sizeof(registration->described));
        registration->misses = 0;
        sensor->described = false;
    }
    bool register_again = succeeded || restored || reply->status == TORPOR_STATUS_TOO_FAR_AHEAD;
    _set_misses(sensor, register_again ? CONFIG_TORPOR_SENSOR_MISSES : 0);
}

static int _result_of(uint64_t status)
{
    return status <= TORPOR_STATUS_DUPLICATE ? 0 :
           status == TORPOR_STATUS_REPLAYED  ? -EALREADY :
           status == TORPOR_STATUS_GONE      ? -ENOENT :
                                               -ERANGE;
}

int torpor_sensor_send(torpor_sensor_t *sensor, uint8_t flags, uint8_t *body, size_t len,
                       uint64_t counter, torpor_reply_t *reply)
{
    const torpor_sensor_config_t *config = sensor->config;
    const torpor_registration_t *registration = &sensor->registration;
    uint8_t *update = body - TORPOR_ENVELOPE_SIZE;
    torpor_coap_t request;
    torpor_coap_t response;

    update[0] = flags;
    update[1] = (uint8_t)(counter >> 8);
    update[2] = (uint8_t)counter;
    if (WITH_SEAL && config->seal) {
        torpor_update_seal(update, len, &registration->keys, counter);
        len += TORPOR_SEAL_SIZE;
    }
    torpor_coap_init(&request, TORPOR_COAP_PUT, reply != NULL);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, registration->alias);
    request.payload = (torpor_bytes_t){ update, TORPOR_ENVELOPE_SIZE + len };
    if (!reply) {
        torpor_coap_add_uint(&request, TORPOR_COAP_NO_RESPONSE, TORPOR_COAP_NO_RESPONSE_ALL);
        return config->client.exchange(config->client.context, &request, NULL);
    }

    *reply = (torpor_reply_t){ 0 };
    int result = config->client.exchange(config->client.context, &request, &response);
    if (result == 0) {
        result = torpor_reply_open(reply, response.payload, &registration->keys, counter);
    }
    if (result < 0) {
        _set_misses(sensor, registration->misses + 1);
    }
    else {
        torpor_sensor_heed(sensor, reply);
    }
    /* Ask again at once after a miss, but do not listen at every wake-up of a long outage. */
    bool ask_again = result < 0 && registration->misses < CONFIG_TORPOR_SENSOR_MISSES;
    sensor->unconfirmed = ask_again ? 0 : config->confirm_every - 1;
    return result < 0 ? result : _result_of(reply->status);
}
