/*
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "device.h"
#include "torpor/coap/body.h"
#include "torpor/linux/system.h"
#include "torpor/sensor/provision.h"
#include "torpor/sign/jwk.h"
#include "torpor/sign/lineage.h"
#include "torpor/store/keys.h"

#define KEY_FILE      "key.jwk"
#define IDENTITY_FILE "identity"
#define BACKLOG_SIZE  (512 * 1024)

static void _check(int result, const char *doing)
{
    if (result < 0) {
        errx(result == -EINVAL ? TORPOR_EXIT_USAGE : EXIT_FAILURE, "cannot %s: %s", doing,
             torpor_sensor_result_text(result));
    }
}

static void _write_public(const device_t *device, const char *name, const char *text)
{
    char *draft = torpor_linux_path(device->options->state, "draft");
    char *path = torpor_linux_path(device->options->state, name);
    FILE *file = fopen(draft, "we");

    if (!file || fprintf(file, "%s\n", text) < 0 || fclose(file) != 0 || rename(draft, path) != 0) {
        err(EXIT_FAILURE, "cannot write %s", path);
    }
    free(draft);
    free(path);
}

void device_check_disk(const device_t *device)
{
    int error = device->store.failed ? device->store.failed : device->backlog.failed;

    if (error) {
        errx(EXIT_FAILURE, "cannot write %s/%s: %s; start again when the disk is in order",
             device->options->state, device->store.failed ? "sensor.store" : "backlog.store",
             strerror(-error));
    }
}

void device_advertise(device_t *device)
{
    char text[TORPOR_JWK_SIZE];

    if (!torpor_public_key_equal(&device->advertised, &device->sensor.key.public_key)) {
        device->advertised = device->sensor.key.public_key;
        torpor_jwk_write(text, sizeof(text), &device->advertised);
        _write_public(device, KEY_FILE, text);
        torpor_identity_text(text, device->sensor.identity);
        _write_public(device, IDENTITY_FILE, text);
    }
}

static void _print_public(const options_t *options, const char *name)
{
    char *path = torpor_linux_path(options->state, name);
    char text[TORPOR_JWK_SIZE + 1];
    FILE *file = fopen(path, "re");

    if (!file || !fgets(text, sizeof(text), file)) {
        err(EXIT_FAILURE, "cannot read %s", path);
    }
    fputs(text, stdout);
    fclose(file);
    free(path);
}

void device_print(const options_t *options)
{
    if (options->print_key) {
        _print_public(options, KEY_FILE);
    }
    if (options->print_identity) {
        _print_public(options, IDENTITY_FILE);
    }
}

bool device_print_if_held(const options_t *options)
{
    if (options->broker || options_change_state(options)) {
        return false;
    }
    int folder = open(options->state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool held = folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) != 0;
    if (folder >= 0) {
        close(folder);
    }
    if (held) {
        device_print(options);
    }
    return held;
}

static torpor_bytes_t _hex(const char *flag, const char *text)
{
    static uint8_t bytes[TORPOR_KIT_PATH_MAX];
    size_t len;

    if (sodium_hex2bin(bytes, sizeof(bytes), text, strlen(text), ":", &len, NULL) != 0) {
        errx(TORPOR_EXIT_USAGE, "%s takes up to %zu bytes in hex", flag, sizeof(bytes));
    }
    return (torpor_bytes_t){ bytes, len };
}

static void _check_value(int result, const char *rule)
{
    if (result == -EINVAL || result == -ENOTSUP) {
        errx(TORPOR_EXIT_USAGE, "%s", rule);
    }
    _check(result, "provision the store");
}

static void _provision(const options_t *options, torpor_store_t *store)
{
    if (options->pin) {
        torpor_bytes_t pin = _hex("--pin", options->pin);
        _check_value(pin.len == TORPOR_IDENTITY_SIZE ? torpor_provision_broker(store, pin.data) :
                                                       -EINVAL,
                     "--pin takes a broker's identity of 32 hex digits");
    }
    if (options->controller) {
        _check_value(torpor_provision_controller(store, _hex("--controller", options->controller)),
                     "--controller takes an Ed25519 or P-256 public key as a COSE_Key");
    }
    if (options->kit) {
        _check_value(torpor_provision_kit(store, _hex("--kit", options->kit)),
                     "--kit takes a path of 1 to 8 times 32 hex digits");
    }
}

static torpor_store_t *_open_store(const options_t *options, torpor_linux_store_t *file,
                                   const char *name, size_t size, bool create)
{
    char *path = torpor_linux_path(options->state, name);
    bool wanted = create || access(path, F_OK) == 0;
    torpor_store_t *store = wanted ? torpor_linux_store_require(file, path, size) : NULL;

    free(path);
    return store;
}

static void _reset(device_t *device)
{
    torpor_sensor_config_t config = device->config;

    if (!config.backlog) {
        config.backlog = _open_store(device->options, &device->backlog, "backlog.store", 0, false);
    }
    _check(topics_erase(config.store), "reset");
    _check(torpor_sensor_reset(&config), "reset");
    _check(topics_save_privacy(config.store, false), "reset");
}

/* The public copy of the identity shows that this is not the first start. */
static void _refuse_lost_key(const device_t *device)
{
    char *path = torpor_linux_path(device->options->state, IDENTITY_FILE);
    uint8_t unused;

    if (device->options->reset) {
        unlink(path);
    }
    else if (access(path, F_OK) == 0 &&
             torpor_store_get(device->config.store, TORPOR_KEYS_SENSOR, &unused, 0) == -ENOENT) {
        errx(EXIT_FAILURE,
             "%s/sensor.store has lost the key of the sensor in %s; --reset takes a new identity",
             device->options->state, path);
    }
    free(path);
}

static void _start(device_t *device)
{
    /* Before the first name is known, the sensor is opened only for its key. */
    static const torpor_field_t field = { "none", NULL };
    static const torpor_topic_t none = { "none", &field, 1 };
    bool any = device->topics.count > 0;

    torpor_sensor_close(&device->sensor);
    device->config.topics = any ? device->topics.topics : &none;
    device->config.topic_count = any ? device->topics.count : 1;
    _check(torpor_sensor_open(&device->sensor, &device->config), "open the sensor's state");
    if (device->sensor.backlog.error) {
        warnx("cannot use the backlog, so readings go without a copy: %s",
              torpor_store_strerror(device->sensor.backlog.error));
    }
    else if (device->sensor.backlog.wanted < device->config.backlog_capacity) {
        warnx("the backlog has room for only %u readings", device->sensor.backlog.wanted);
    }
}

/* One forgotten --private must not give readings away, so the store's word counts too. */
static void _choose_privacy(device_t *device)
{
    const options_t *options = device->options;
    int stored = topics_load_privacy(device->config.store);

    _check(stored, "load the topics");
    if (!options->broker || options->end_privacy || !(options->encrypt || stored)) {
        return;
    }
    if (options->jws) {
        errx(TORPOR_EXIT_USAGE,
             "%s publishes privately, which excludes --jws; --no-private publishes in clear",
             options->state);
    }
    if (!topics_make_private(&device->topics)) {
        errx(TORPOR_EXIT_USAGE,
             "%s has too many names for --private, which adds 19 bytes to each; "
             "use a second --state",
             options->state);
    }
    device->config.private_topics = TORPOR_ALL_TOPICS;
}

static void _settle_privacy(const device_t *device)
{
    const options_t *options = device->options;
    bool owned = torpor_sensor_has_owner(&device->sensor);

    if (device->config.private_topics && !owned) {
        errx(TORPOR_EXIT_USAGE, "--private needs an owner, and %s has none; give it --owner HEX",
             options->state);
    }
    if (options->encrypt || options->end_privacy) {
        _check(topics_save_privacy(device->config.store, options->encrypt), "save the topics");
    }
    else if (options->broker && owned && !device->config.private_topics) {
        warnx("%s has an owner but publishes in clear; give --private or --no-private",
              options->state);
    }
}

void device_open(device_t *device, const options_t *options, torpor_coap_client_t client)
{
    torpor_linux_hold_state(options->state);
    device->options = options;
    device->config = (torpor_sensor_config_t){
        .store =
            _open_store(options, &device->store, "sensor.store", TORPOR_LINUX_STORE_SIZE, true),
        .rng = torpor_rng_system(),
        .client = client,
        .buf = device->buf,
        .size = sizeof(device->buf),
        .interval =
            (uint32_t)((options->interval_ms + TORPOR_MS_PER_SECOND - 1) / TORPOR_MS_PER_SECOND),
        .confirm_every = options->confirm_every,
        .curve = options->curve,
        .seal = options->seal,
        .jws = options->jws,
        .backlog_capacity = options->backlog,
        .batch_size = options->batch,
    };
    if (options->backlog > 0) {
        device->config.backlog =
            _open_store(options, &device->backlog, "backlog.store", BACKLOG_SIZE, true);
    }
    _refuse_lost_key(device);
    if (options->reset) {
        _reset(device);
    }
    _provision(options, device->config.store);
    _check(topics_load(&device->topics, device->config.store), "load the topics");
    _choose_privacy(device);
    _start(device);

    if (options->curve_given && device->sensor.key.public_key.curve != options->curve) {
        errx(TORPOR_EXIT_USAGE, "%s holds a key for the other algorithm; --reset replaces it",
             options->state);
    }
    if (options->rotate) {
        _check(torpor_sensor_rotate(&device->sensor), "rotate the key");
    }
    device_advertise(device);
    if (options->owner) {
        _check_value(
            torpor_provision_owner(&device->sensor, _hex("--owner", options->owner)),
            "--owner takes the 200 hex digits that `torpor reader` prints; is one mistyped?");
    }
    _settle_privacy(device);
}

int device_topic(device_t *device, const char *name, const char *unit, const char **why)
{
    int index = topics_find(&device->topics, name, unit);

    if (index >= 0 || (*why = topics_declare(&device->topics, name, unit))) {
        return index;
    }
    _check(topics_save(&device->topics, device->config.store), "save the topics");
    _start(device);
    return topics_find(&device->topics, name, unit);
}

void device_close(device_t *device)
{
    torpor_sensor_close(&device->sensor);
    torpor_linux_store_close(&device->store);
    if (device->backlog.image) {
        torpor_linux_store_close(&device->backlog);
    }
}
