/*
 * SPDX-License-Identifier: MIT
 */

/* Takes provisioning while the store is blank, in the words of the `torpor` shell command. */

#include <errno.h>

#include "console.h"
#include "internal.h"
#include "periph/pm.h"
#include "settings.h"
#include "time_units.h"
#include "torpor/crypto.h"
#include "torpor/store/keys.h"
#include "ztimer.h"

/* Present from the first change until `done`, so that a cut in between leaves the console open */
#define RECORD_INCOMPLETE (TORPOR_KEYS_SENSOR + 0xf8)
#define KEYS_IN_RANGE     0x100

#define LINE_SIZE (sizeof("torpor controller ") + 2 * TORPOR_SETTING_MAX)
/* For the last answer to leave a USB console */
#define DRAIN_MS 100

/* An unreadable store is not blank. */
static bool _lacks_range(torpor_store_t *store, uint16_t first)
{
    int32_t key = torpor_store_next(store, first);

    return key == -ENOENT || key >= first + KEYS_IN_RANGE;
}

static bool _is_incomplete(torpor_store_t *store)
{
    return torpor_store_next(store, RECORD_INCOMPLETE) == RECORD_INCOMPLETE;
}

static int _begin(torpor_store_t *store)
{
    return _is_incomplete(store) ? 0 : torpor_store_put(store, RECORD_INCOMPLETE, "", 1);
}

/* Waiting for the installer is no hang. */
static void _stay_alive(void *timer)
{
    torpor_node_alive();
    ztimer_set(ZTIMER_MSEC, timer, MS_PER_SEC / 2);
}

/* A line that is too long comes back empty. */
static torpor_bytes_t _read_line(char line[LINE_SIZE])
{
    size_t len = 0;

    for (char byte; (byte = torpor_console_read()) != '\n' && byte != '\r';) {
        if (len < LINE_SIZE) {
            line[len++] = byte;
        }
    }
    return (torpor_bytes_t){ (const uint8_t *)line, len < LINE_SIZE ? len : 0 };
}

static void _say(const char *start, const char *rest)
{
    torpor_console_write(start);
    torpor_console_write(rest);
    torpor_console_write("\n");
}

static bool _report(int result)
{
    if (result < 0) {
        _say("error: ", result == -ENODEV ? "the random generator has no seed" :
                                            "the store is not usable; is the supply too low?");
    }
    return result >= 0;
}

static void _set(torpor_store_t *store, const torpor_setting_t *setting, torpor_bytes_t digits)
{
    uint8_t value[TORPOR_SETTING_MAX];
    int result = _begin(store);

    if (result == 0) {
        result = setting->change(store, torpor_setting_decode(value, digits));
    }
    torpor_wipe(value, sizeof(value));
    if (result == -EINVAL) {
        _say("error: ", setting->wanted);
    }
    else if (_report(result)) {
        _say("ok", "");
    }
}

static bool _has_key(torpor_store_t *store, int (*load)(void))
{
    return _report(_begin(store)) && _report(load());
}

static void _obey(torpor_store_t *store, int (*load)(void), torpor_bytes_t rest)
{
    torpor_bytes_t word = torpor_bytes_cut(&rest, ' ');
    const torpor_setting_t *setting = torpor_setting_find(word);

    if (setting) {
        _set(store, setting, rest);
    }
    else if (torpor_bytes_are(word, "id")) {
        if (_has_key(store, load)) {
            char text[TORPOR_IDENTITY_HEX + 1];
            torpor_identity_text(text, torpor_node_sensor()->identity);
            _say("identity ", text);
        }
    }
    else if (!torpor_bytes_are(word, "done")) {
        _say("error: ",
             "use seed, broker, " TORPOR_IF_FAILOVER("second, ") "controller, " TORPOR_IF_OWNER(
                 "owner, ") "kit, id or done");
    }
    else if (_has_key(store, load) && _report(torpor_store_delete(store, RECORD_INCOMPLETE))) {
        _say("ok", "");
        ztimer_sleep(ZTIMER_MSEC, DRAIN_MS);
        pm_reboot();
    }
}

/* Inlined, the line would stay on the stack under every later signature. */
__attribute__((noinline, noreturn)) static void _serve(torpor_store_t *store, int (*load)(void))
{
    ztimer_t timer = { .callback = _stay_alive, .arg = &timer };
    char line[LINE_SIZE];

    if (IS_USED(MODULE_TORPOR_POWER_WATCHDOG)) {
        _stay_alive(&timer);
    }
    torpor_console_open();
    while (1) {
        torpor_console_write("blank> ");
        torpor_bytes_t rest = _read_line(line);
        _say("", "");
        if (torpor_bytes_are(torpor_bytes_cut(&rest, ' '), "torpor") && rest.data) {
            _obey(store, load, rest);
        }
        torpor_wipe(line, sizeof(line));
    }
}

void torpor_first_boot(int (*load)(void))
{
    torpor_store_t *store = torpor_store_system();

    if (store && (_is_incomplete(store) || (_lacks_range(store, TORPOR_KEYS_CRYPTO) &&
                                            _lacks_range(store, TORPOR_KEYS_SENSOR)))) {
        _serve(store, load);
    }
}
