/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "macros/utils.h"
#include "mutex.h"
#include "random.h"
#include "time_units.h"
#include "torpor/fresh/clock.h"
#include "torpor/store/riot.h"

#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
#  include "torpor/crypto/seed.h"
#endif

#define ONLINE   (!IS_USED(MODULE_TORPOR_SENSOR_OFFLINE))
#define COMMANDS IS_USED(MODULE_TORPOR_SENSOR_COMMANDS)

XFA_INIT_CONST(torpor_command_t, torpor_node_commands);
XFA_INIT_CONST(torpor_node_hook_t, torpor_node_hooks);

static mutex_t _lock = MUTEX_INIT;
static torpor_sensor_t _sensor;
static torpor_sensor_config_t _config;
static uint8_t _buf[CONFIG_TORPOR_SENSOR_BUFFER_SIZE];
static int _setup_error = -EINVAL;

static void _enter(void)
{
    TORPOR_ASSERT_THREAD();
    mutex_lock(&_lock);
}

static int _set_time(void *context, uint64_t time, bool commanded)
{
    (void)context;
    if (!commanded) {
        return torpor_clock_system_set(TORPOR_TIME_BROKER, time);
    }
    int result = time > TORPOR_CLOCK_LATEST || time < CONFIG_TORPOR_CLOCK_EARLIEST ?
                     -ERANGE :
                     torpor_clock_system_reset();
    return result < 0 ? result : torpor_clock_system_set(TORPOR_TIME_APPLICATION, time);
}

#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
static int _ratchet(void *context)
{
    (void)context;
    return torpor_seed_ratchet(_config.store);
}
#endif

/* With `erase`, a backlog that cannot be read is formatted. */
static int _open_stores(bool erase)
{
    static torpor_store_mtd_t backlog;

    _config.store = torpor_store_system();
#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
    _config.ratchet = _ratchet;
#endif
    if (!IS_USED(MODULE_TORPOR_SENSOR_BACKLOG) || !_config.store || _config.backlog) {
        return torpor_store_system_error();
    }
    int result = torpor_store_open_after_system(&backlog, CONFIG_TORPOR_SENSOR_BACKLOG_SIZE);
    if (erase && result < 0 && backlog.flash.ops) {
        result = torpor_store_format(&backlog.store, &backlog.flash);
    }
    _config.backlog = result == 0 ? &backlog.store : NULL;
    _config.backlog_capacity = CONFIG_TORPOR_SENSOR_BACKLOG_CAPACITY;
    return result;
}

static int _use_own_address(void)
{
    uint8_t address[TORPOR_LINK_ADDRESS_SIZE];
    int result = torpor_sensor_link_address(&_sensor, address);

    if (result == 0 && torpor_node_link.rename) {
        result = torpor_node_link.rename(address);
        torpor_node_link.rest();
    }
    return result == -ENOENT ? 0 : result;
}

/* A closed sensor has no configuration. */
static int _load(void)
{
    if (_sensor.config || _setup_error) {
        return _setup_error;
    }
    int result = _open_stores(false);
    if (result == 0) {
        result = torpor_sensor_open(&_sensor, &_config);
    }
    /* Better silent than linked to the identity before a factory reset. */
    if (result == 0 && ONLINE && (result = _use_own_address()) < 0) {
        torpor_sensor_close(&_sensor);
    }
    return result;
}

/* Returns whether this boot is the end of a sleep. */
static bool _resume(void)
{
#if IS_USED(MODULE_TORPOR_POWER_OFF)
    torpor_sensor_resume(&_sensor, torpor_power_recall(), torpor_uptime(NULL));
    /* Seeded from the CPU's number, each wake-up would draw the same jitter and Message ID. */
    random_init(random_uint32() ^ (uint32_t)_sensor.counter.last);
    return torpor_power_reset_cause() == TORPOR_RESET_WAKE_UP;
#else
    return false;
#endif
}

int torpor_node_open(const torpor_node_config_t *config)
{
    torpor_node_alive();
    _enter();
    torpor_sensor_close(&_sensor);
    _config = (torpor_sensor_config_t){
        .rng = torpor_rng_system(),
        .client.exchange = ONLINE ? torpor_node_link.exchange : NULL,
        .payload_max = ONLINE ? torpor_node_link.payload_max : 0,
        .keys = IS_USED(MODULE_TORPOR_SENSOR_KEYS) ? &torpor_node_keys : NULL,
        .topics = config->topics,
        .topic_count = config->topic_count,
        .buf = _buf,
        .size = sizeof(_buf),
        .interval = config->interval,
        .confirm_every =
            config->confirm_every ? config->confirm_every : CONFIG_TORPOR_SENSOR_CONFIRM_EVERY,
        .curve = TORPOR_SIGN_CURVE,
        .seal = IS_USED(MODULE_TORPOR_SENSOR_SEAL),
        .jws = IS_USED(MODULE_TORPOR_SENSOR_JWS),
        .batch_size = CONFIG_TORPOR_SENSOR_BATCH,
        .set_time = IS_USED(MODULE_TORPOR_SENSOR_TIME) ? _set_time : NULL,
    };
    if (COMMANDS) {
        _config.commands = config->commands;
        _config.command_count = config->command_count;
        _config.builtins = torpor_node_commands;
        _config.builtin_count = XFA_LEN(torpor_command_t, torpor_node_commands);
    }
    _config.context = config->context;
    const char *broker = config->broker ? config->broker : CONFIG_TORPOR_SENSOR_BROKER;
    _setup_error = ONLINE ? torpor_node_link.open(broker) : 0;
    if (IS_USED(MODULE_TORPOR_SENSOR_PROVISION) && !_setup_error) {
        torpor_first_boot(_load);
    }
    int result = _load();
    torpor_schedule_start(_resume());
    mutex_unlock(&_lock);
    return result;
}

int torpor_node_publish(unsigned topic, const torpor_value_t *values)
{
    uint64_t time = 0;

    if (IS_USED(MODULE_TORPOR_SENSOR_TIME) && torpor_clock_system_now(&time) < 0) {
        time = 0;
    }
    _enter();
    torpor_node_alive();
    int result = ONLINE ? _load() : -ENETDOWN;
    if (result == 0) {
        result = torpor_sensor_publish(&_sensor, topic, values, torpor_uptime(NULL), time);
        torpor_node_link.rest();
        for (size_t i = 0; COMMANDS && i < XFA_LEN(torpor_node_hook_t, torpor_node_hooks); i++) {
            torpor_node_hooks[i]();
        }
    }
    mutex_unlock(&_lock);
    return result;
}

void torpor_node_sleep(void)
{
    uint32_t interval = MAX(_sensor.config ? _sensor.interval : _config.interval, 1);
    uint32_t ms = torpor_schedule_approach(interval);

#if IS_USED(MODULE_TORPOR_POWER_OFF)
    /* Never unlocked: no other thread may draw a number that the saved state calls unused. */
    _enter();
    torpor_power_off(ms, torpor_sensor_suspend(&_sensor, torpor_uptime(NULL) + ms / MS_PER_SEC));
#else
    torpor_schedule_sleep(ms);
#endif
}

void torpor_node_alive(void)
{
#if IS_USED(MODULE_TORPOR_POWER)
    torpor_power_alive();
#endif
}

const torpor_sensor_t *torpor_node_sensor(void)
{
    return &_sensor;
}

const char *torpor_node_result_text(int result)
{
    switch (result) {
    case -EDESTADDRREQ:
        return "the broker is no IPv6 address";
    case -ENETDOWN:
        return "there is no network interface";
    case -ENETUNREACH:
        return "no router answered";
    case -EHOSTUNREACH:
        return "torpor_onehop reaches only a link-local broker";
    case -ECONNREFUSED:
        return "the broker reset the request";
    default:
        return torpor_sensor_result_text(result);
    }
}

int torpor_node_rotate(void)
{
    _enter();
    int result = _load();
    result = result < 0 ? result : torpor_sensor_rotate(&_sensor);
    mutex_unlock(&_lock);
    return result;
}

int torpor_node_identity(uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    _enter();
    int result = _load();
    memcpy(identity, _sensor.identity, TORPOR_IDENTITY_SIZE);
    mutex_unlock(&_lock);
    return result;
}

int torpor_node_provision(int (*change)(torpor_store_t *store, torpor_bytes_t value),
                          torpor_bytes_t value)
{
    _enter();
    torpor_sensor_close(&_sensor);
    int result = _open_stores(false);
    result = result < 0 ? result : change(_config.store, value);
    mutex_unlock(&_lock);
    return result;
}

int torpor_node_reset(void)
{
    _enter();
    torpor_sensor_close(&_sensor);
    int result = _open_stores(true);
    result = result < 0 ? result : torpor_sensor_reset(&_config);
    mutex_unlock(&_lock);
    return result;
}
