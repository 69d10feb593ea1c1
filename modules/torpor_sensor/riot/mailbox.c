/*
 * SPDX-License-Identifier: MIT
 */

/* Readings that interrupts and other threads post, and the sleep that serves them. */

#include <errno.h>
#include <string.h>

#include "atomic_utils.h"
#include "internal.h"
#include "macros/utils.h"
#include "time_units.h"

/* Without an interval, a device that is powered off still boots this often. */
#define OFF_MAX_MS (UINT32_C(12) * SEC_PER_HOUR * MS_PER_SEC)

/* Each entry is a CBOR sequence: the topic, the uptime, the values. Posting only appends. */
static uint8_t _entries[CONFIG_TORPOR_SENSOR_MAILBOX_SIZE];
static uint16_t _len;
static uint8_t _woken;
static torpor_node_config_t _config;
static void (*_rouse)(void) = torpor_power_wake;

void torpor_mailbox_open(const torpor_node_config_t *config)
{
    unsigned state = irq_disable();

    _config = *config;
    _len = 0;
    irq_restore(state);
}

void *torpor_mailbox_attach(void (*rouse)(void))
{
    _rouse = rouse;
    return _config.context;
}

void torpor_mailbox_rouse(void)
{
    _rouse();
}

bool torpor_mailbox_holds_any(void *context)
{
    (void)context;
    return atomic_load_u16(&_len) > 0;
}

int torpor_node_post(unsigned topic, const torpor_value_t *values)
{
    if (topic >= _config.topic_count || !torpor_values_fit(&_config.topics[topic], values)) {
        return -EINVAL;
    }
    uint32_t now = torpor_uptime(NULL);
    unsigned state = irq_disable();
    torpor_cbor_writer_t writer = torpor_cbor_writer(_entries + _len, sizeof(_entries) - _len);

    torpor_cbor_put_int(&writer, topic);
    torpor_cbor_put_int(&writer, now);
    torpor_values_put(&writer, values, _config.topics[topic].field_count, 0);
    _len += writer.failed ? 0 : writer.len;
    irq_restore(state);
    _rouse();
    return writer.failed ? -ENOBUFS : 0;
}

void torpor_node_wake(void)
{
    atomic_store_u8(&_woken, true);
    _rouse();
}

static void _publish_oldest(void)
{
    /* Static, because signing needs the stack. One thread serves the mailbox. */
    static torpor_value_t values[TORPOR_FIELDS_MAX];
    static uint8_t entry[CONFIG_TORPOR_SENSOR_MAILBOX_SIZE];
    uint16_t len = atomic_load_u16(&_len);
    torpor_cbor_reader_t reader = torpor_cbor_reader(memcpy(entry, _entries, len), len);
    unsigned topic = (unsigned)torpor_cbor_get_uint(&reader, _config.topic_count - 1U);
    uint32_t posted_at = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);

    for (unsigned i = 0; i < MIN(_config.topics[topic].field_count, TORPOR_FIELDS_MAX); i++) {
        torpor_value_get(&reader, &values[i]);
    }
    unsigned state = irq_disable();
    _len -= len - reader.left;
    memmove(_entries, _entries + len - reader.left, _len);
    irq_restore(state);

    int result = torpor_node_publish_aged(topic, values, torpor_uptime(NULL) - posted_at);
    if (_config.posted) {
        _config.posted(_config.context, topic, result);
    }
}

uint32_t torpor_mailbox_serve(bool *interval_ended)
{
    uint32_t retry_in = 0;

    while (retry_in == 0) {
        torpor_power_woken();
        if (torpor_mailbox_holds_any(NULL)) {
            _publish_oldest();
        }
        else if ((retry_in = torpor_node_retry_in()) == 0) {
            torpor_node_poll();
        }
    }
    uint32_t interval = torpor_node_interval();
    uint32_t left = interval > 0 ? torpor_schedule_left(interval) : OFF_MAX_MS;

    *interval_ended = left == 0;
    if (atomic_fetch_and_u8(&_woken, 0) || *interval_ended) {
        if (*interval_ended) {
            torpor_schedule_reached();
        }
        return 0;
    }
    return retry_in <= left / MS_PER_SEC ? retry_in * MS_PER_SEC : left;
}

bool torpor_node_wait(void)
{
    static kernel_pid_t sleeper;
    bool interval_ended;

    torpor_assert_owner(&sleeper);
    for (uint32_t ms; (ms = torpor_mailbox_serve(&interval_ended)) > 0;) {
        /* A retry that comes before the next reading needs the RAM. */
        if (IS_USED(MODULE_TORPOR_POWER_OFF) && ms < SLEEP_MAX_MS &&
            torpor_node_retry_in() > ms / MS_PER_SEC) {
            torpor_node_power_off(ms);
        }
        torpor_power_sleep(ms);
    }
    return interval_ended;
}

void torpor_node_sleep(void)
{
    torpor_node_wait();
}
