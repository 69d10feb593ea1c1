/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "internal.h"
#include "log.h"
#include "macros/utils.h"
#include "mutex.h"
#include "random.h"
#include "time_units.h"
#include "torpor/fresh/clock.h"
#include "torpor/store/riot.h"

#if IS_USED(MODULE_TORPOR_CRYPTO_SEED)
#  include "torpor/crypto/seed.h"
#endif

#if IS_USED(MODULE_TORPOR_SENSOR_FAILOVER)
#  include "torpor/sensor/failover.h"
#  define LINK_OPEN     torpor_node_failover_open
#  define LINK_EXCHANGE torpor_node_failover_exchange
#else
#  define LINK_OPEN     torpor_node_link.open
#  define LINK_EXCHANGE torpor_node_link.exchange
#endif

#define ONLINE   (!IS_USED(MODULE_TORPOR_SENSOR_OFFLINE))
#define EVENTS   IS_USED(MODULE_TORPOR_SENSOR_EVENTS)
#define BACKLOG  IS_USED(MODULE_TORPOR_SENSOR_BACKLOG)
#define COMMANDS IS_USED(MODULE_TORPOR_SENSOR_COMMANDS)

XFA_INIT_CONST(torpor_command_t, torpor_node_commands);
XFA_INIT_CONST(torpor_node_hook_t, torpor_node_hooks);

static mutex_t _lock = MUTEX_INIT;
static torpor_sensor_t _sensor;
static torpor_sensor_config_t _config;
static uint8_t _buf[CONFIG_TORPOR_SENSOR_BUFFER_SIZE];
static int _setup_error = -EINVAL;
static int _backlog_error;
static kernel_pid_t _caller;

/* False for a call from a command, which runs under the lock. */
static bool _enter(void)
{
    TORPOR_ASSERT_THREAD();
    if (COMMANDS && _caller == thread_getpid()) {
        return false;
    }
    mutex_lock(&_lock);
    if (COMMANDS) {
        _caller = thread_getpid();
    }
    return true;
}

static int _leave(int result)
{
    if (COMMANDS) {
        _caller = KERNEL_PID_UNDEF;
    }
    mutex_unlock(&_lock);
    return result;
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
    if (!BACKLOG || !_config.store || _config.backlog) {
        return torpor_store_system_error();
    }
    int result = torpor_store_open_after_system(&backlog, CONFIG_TORPOR_SENSOR_BACKLOG_SIZE);
    if (erase && result < 0 && backlog.flash.ops) {
        result = torpor_store_format(&backlog.store, &backlog.flash);
    }
    _config.backlog = result == 0 ? &backlog.store : NULL;
    _config.backlog_capacity = CONFIG_TORPOR_SENSOR_BACKLOG_CAPACITY;
    _config.batch_size = result == 0 ? CONFIG_TORPOR_SENSOR_BATCH : 0;
    _backlog_error = result;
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
    if (_config.store) {
        result = torpor_sensor_open(&_sensor, &_config);
    }
    if (torpor_node_backlog_error()) {
        LOG_WARNING("no backlog: %s\n", torpor_store_strerror(torpor_node_backlog_error()));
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

static uint16_t _confirm_every(uint32_t interval)
{
    bool wears =
        BACKLOG && IS_ACTIVE(TORPOR_CONFIRM_EVERY_UNSET) && interval > 0 && interval <= SEC_PER_MIN;

    return wears ? CONFIG_TORPOR_SENSOR_CONFIRM_EVERY / 2 : CONFIG_TORPOR_SENSOR_CONFIRM_EVERY;
}

int torpor_node_open(const torpor_node_config_t *config)
{
    torpor_node_alive();
    if (!_enter()) {
        return -EDEADLK;
    }
    torpor_sensor_close(&_sensor);
    _config = (torpor_sensor_config_t){
        .rng = torpor_rng_system(),
        .client.exchange = ONLINE ? LINK_EXCHANGE : NULL,
        .payload_max = ONLINE ? torpor_node_link.payload_max : 0,
        .keys = IS_USED(MODULE_TORPOR_SENSOR_KEYS) ? &torpor_node_keys : NULL,
        .topics = config->topics,
        .topic_count = config->topic_count,
        .buf = _buf,
        .size = sizeof(_buf),
        .interval = config->interval,
        .confirm_every =
            config->confirm_every ? config->confirm_every : _confirm_every(config->interval),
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
    _config.policies = config->policies;
#if IS_USED(MODULE_TORPOR_SENSOR_PRIVATE)
    _config.private_topics = config->private_topics;
#endif
    if (EVENTS) {
        _config.hurried = torpor_mailbox_holds_any;
        torpor_mailbox_open(config);
    }
    const char *broker = config->broker ? config->broker : CONFIG_TORPOR_SENSOR_BROKER;
    _setup_error = ONLINE ? LINK_OPEN(broker) : 0;
    if (IS_USED(MODULE_TORPOR_SENSOR_PROVISION) && !_setup_error) {
        torpor_first_boot(_load);
    }
    int result = _load();
    torpor_schedule_start(_resume());
    return _leave(result);
}

/* Another thread may be asleep, which has stopped the fast clocks and the watchdog. */
static int _begin_wake_up(void)
{
#if IS_USED(MODULE_TORPOR_POWER)
    torpor_power_work_begin();
#endif
    return ONLINE ? _load() : -ENETDOWN;
}

static int _end_wake_up(int result)
{
    if (ONLINE && _sensor.config) {
        torpor_node_link.rest();
    }
    for (size_t i = 0; COMMANDS && i < XFA_LEN(torpor_node_hook_t, torpor_node_hooks); i++) {
        torpor_node_hooks[i]();
    }
#if IS_USED(MODULE_TORPOR_POWER)
    torpor_power_work_end();
#endif
    return _leave(result);
}

static int _publish(unsigned topic, const torpor_value_t *values, uint32_t age, bool urgent)
{
    uint64_t time = 0;

    if (IS_USED(MODULE_TORPOR_SENSOR_TIME)) {
        time = torpor_clock_system_now(&time) < 0 ? 0 : time - age;
    }
    if (!_enter()) {
        return -EDEADLK;
    }
    int result = _begin_wake_up();
    if (result == 0) {
        result = (EVENTS && urgent ? torpor_sensor_publish_urgent : torpor_sensor_publish)(
            &_sensor, topic, values, torpor_uptime(NULL), time);
    }
    result = _end_wake_up(result);
#if EVENTS
    if (result == TORPOR_SENSOR_QUEUED) {
        torpor_mailbox_rouse();
    }
#endif
    return result;
}

int torpor_node_publish(unsigned topic, const torpor_value_t *values)
{
    return _publish(topic, values, 0, false);
}

#if EVENTS
int torpor_node_publish_urgent(unsigned topic, const torpor_value_t *values)
{
    return _publish(topic, values, 0, true);
}

int torpor_node_publish_aged(unsigned topic, const torpor_value_t *values, uint32_t age)
{
    return _publish(topic, values, age, false);
}

uint32_t torpor_node_retry_in(void)
{
    if (!_enter()) {
        return TORPOR_SENSOR_NO_RETRY;
    }
    uint32_t seconds = torpor_sensor_retry_in(&_sensor, torpor_uptime(NULL));
    _leave(0);
    return seconds;
}
#endif

#if EVENTS || COMMANDS
int torpor_node_poll(void)
{
    if (!_enter()) {
        return -EDEADLK;
    }
    int result = _begin_wake_up();
    return _end_wake_up(result < 0 ? result : torpor_sensor_poll(&_sensor, torpor_uptime(NULL)));
}
#endif

#if COMMANDS
torpor_cbor_writer_t *torpor_node_answer(int32_t status)
{
    return _caller == thread_getpid() ? torpor_sensor_answer(&_sensor, status) : NULL;
}
#endif

int torpor_node_backlog_error(void)
{
#if BACKLOG
    return _backlog_error ? _backlog_error : _sensor.backlog.error;
#else
    return 0;
#endif
}

uint32_t torpor_node_interval(void)
{
    bool entered = _enter();
    uint32_t interval = _sensor.config ? _sensor.interval : _config.interval;

    if (entered) {
        _leave(0);
    }
    return interval;
}

#if IS_USED(MODULE_TORPOR_POWER_OFF)
void torpor_node_power_off(uint32_t ms)
{
    /* Never left: no other thread may draw a number that the saved state calls unused. */
    _enter();
    torpor_power_off(ms, torpor_sensor_suspend(&_sensor, torpor_uptime(NULL) + ms / MS_PER_SEC));
}
#endif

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
    case TORPOR_SENSOR_SENT:
        return _sensor.last > 0 ? torpor_sensor_result_text(result) : "ready";
    case -EDESTADDRREQ:
        return IS_USED(MODULE_TORPOR_SENSOR_SOCK) ? "the broker is no address of this stack" :
                                                    "the broker is no IPv6 address";
    case -ENETDOWN:
        return "there is no network interface";
    case -ENOLINK:
        return "the radio hung, and the device has restarted";
    case -ENETUNREACH:
        return IS_USED(MODULE_TORPOR_SENSOR_SOCK) ? "there is no route to the broker" :
                                                    "no router answered";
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
    if (!_enter()) {
        return -EDEADLK;
    }
    int result = _load();
    result = result < 0 ? result : torpor_sensor_rotate(&_sensor);
    return _leave(result);
}

int torpor_node_identity(uint8_t identity[TORPOR_IDENTITY_SIZE])
{
    if (!_enter()) {
        return -EDEADLK;
    }
    /* An installer must hear of a backlog that cannot be used. */
    int result = _open_stores(false);
    result = result < 0 ? result : _load();
    memcpy(identity, _sensor.identity, TORPOR_IDENTITY_SIZE);
    return _leave(result);
}

int torpor_node_provision(int (*change)(torpor_store_t *store, torpor_bytes_t value),
                          torpor_bytes_t value)
{
    if (!_enter()) {
        return -EDEADLK;
    }
    torpor_sensor_close(&_sensor);
    int result = _open_stores(false);
    result = result < 0 ? result : change(_config.store, value);
    return _leave(result);
}

#if IS_USED(MODULE_TORPOR_SENSOR_PRIVATE)
int torpor_node_set_owner(torpor_store_t *store, torpor_bytes_t owner)
{
    (void)store;
    int result = _load();

    result = result < 0 ? result : torpor_provision_owner(&_sensor, owner);
    /* What is provisioned next must find the sensor closed. */
    torpor_sensor_close(&_sensor);
    return result;
}
#endif

int torpor_node_reset(void)
{
    if (!_enter()) {
        return -EDEADLK;
    }
    torpor_sensor_close(&_sensor);
    int result = _open_stores(true);
    result = result < 0 ? result : torpor_sensor_reset(&_config);
    return _leave(result);
}
