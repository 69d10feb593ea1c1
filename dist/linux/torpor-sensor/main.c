/*
 * SPDX-License-Identifier: MIT
 */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "brokers.h"
#include "device.h"
#include "torpor/linux/coap.h"
#include "torpor/linux/system.h"

#define LOAD_INTERVAL_MS 10000
#define STDIN_SPACING_MS 2 /* stays within the broker's default rate limit */
#define NAP_MAX_MS       60000
#define BLANKS           " \t\r\n"

typedef struct {
    int topic;
    torpor_value_t value;
    uint8_t content[TORPOR_CONTENT_MAX]; /* of a text or of bytes */
} sample_t;

static device_t _device;
static brokers_t _brokers;
static int _status = EXIT_SUCCESS;

static bool _sample_load(sample_t *sample)
{
    const char *why = strerror(EIO);
    double load;

    if (getloadavg(&load, 1) != 1 ||
        (sample->topic = device_topic(&_device, "load", "", &why)) < 0) {
        errx(EXIT_FAILURE, "cannot publish the load average: %s", why);
    }
    sample->value = (torpor_value_t){ .mantissa = (int64_t)(load * 100 + 0.5), .exponent = -2 };
    return true;
}

/* Copies what the value points to out of the line, and returns the unit that marks its type. */
static const char *_keep_typed(sample_t *sample)
{
    torpor_value_type_t type = torpor_value_type(&sample->value);
    torpor_bytes_t content = torpor_value_content(&sample->value);

    content.data = memcpy(sample->content, content.data, content.len);
    if (type == TORPOR_VALUE_BOOLEAN) {
        return TORPOR_UNIT_BOOLEAN;
    }
    sample->value = type == TORPOR_VALUE_TEXT ? torpor_value_of_text(content) :
                                                torpor_value_of_bytes(content.data, content.len);
    return type == TORPOR_VALUE_TEXT ? TORPOR_UNIT_TEXT : TORPOR_UNIT_BYTES;
}

/* Returns NULL, or what is wrong with the line. */
static const char *_parse_line(sample_t *sample, char *line)
{
    char *name_end = line + strcspn(line, BLANKS);
    char *text = name_end + strspn(name_end, BLANKS);
    bool quoted = *text == '"' || strncmp(text, "h'", 2) == 0;
    int len = *text ? torpor_value_scan(&sample->value, text) : 0;
    const char *why = NULL;
    char *unit = "";

    if (len == -ERANGE) {
        return quoted ? "text and bytes have at most 64 bytes" :
                        "the value has more than 18 digits, or an exponent past 32";
    }
    if (len < 0) {
        return "the value is not a number such as 21.5 or -3e2, true, false, printable \"text\" or "
               "h'00ff'";
    }
    if (len == 0 || torpor_linux_words(text + len, &unit, 1) > 1) {
        return "expected: name value [unit], with spaces or tabs between";
    }
    bool number = torpor_value_type(&sample->value) == TORPOR_VALUE_NUMBER;
    if (!torpor_unit_valid(torpor_text(unit)) || (*unit && !number)) {
        return number ? "a unit has up to 16 bytes of printable text without \" and \\" :
                        "only a number has a unit";
    }
    *name_end = '\0';
    sample->topic = device_topic(&_device, line, number ? unit : _keep_typed(sample), &why);
    return why;
}

/* A bad line is named and passed over, so that one slip does not end a long feed. */
static bool _sample_line(sample_t *sample)
{
    static torpor_linux_reader_t reader;
    char *line;
    int result;

    reader.file = stdin;
    while ((result = torpor_linux_read_line(&reader, &line)) != -ENOENT && result != -EIO) {
        line += strspn(line, BLANKS);
        if (result == 0 && (*line == '\0' || *line == '#')) {
            continue;
        }
        const char *why = result == -EBADMSG ? "it holds a zero byte; is this UTF-16?" :
                          result == -ERANGE  ? "it is longer than 65,535 bytes" :
                                               _parse_line(sample, line);
        if (!why) {
            return true;
        }
        warnx("line %u: %s", reader.number, why);
        _status = TORPOR_EXIT_USAGE;
    }
    if (result == -EIO && !torpor_linux_stopping()) {
        warn("cannot read standard input");
        _status = TORPOR_EXIT_USAGE;
    }
    return false;
}

/* The broker's reason is not authentic, but it is what an installer needs to see. */
static void _explain_refusal(void)
{
    const coap_pdu_t *response = _brokers.last->response;
    torpor_coap_t answer;

    if (response && torpor_linux_coap_read(&answer, response)) {
        fprintf(stderr, "the answer was %d.%02d ", answer.code >> 5, answer.code & 0x1f);
        for (size_t i = 0; i < answer.payload.len; i++) {
            fputc(isprint(answer.payload.data[i]) ? answer.payload.data[i] : '?', stderr);
        }
        fputc('\n', stderr);
    }
}

static void _publish(const options_t *options, const sample_t *sample)
{
    const torpor_field_t *field = &_device.topics.fields[sample->topic];
    const char *unit = torpor_field_type(field) == TORPOR_VALUE_NUMBER ? field->unit : "";
    char value[TORPOR_VALUE_TEXT_SIZE];
    int result = torpor_sensor_publish(&_device.sensor, (unsigned)sample->topic, &sample->value,
                                       (uint32_t)(torpor_linux_now_ms() / TORPOR_MS_PER_SECOND),
                                       options->no_time ? 0 : (uint64_t)time(NULL));

    torpor_value_text(value, &sample->value);
    if (result >= 0) {
        printf("#%" PRIu64 " %s %s%s%s %s\n", _device.sensor.last, field->name, value,
               *unit ? " " : "", unit, torpor_sensor_result_text(result));
    }
    else if (!torpor_linux_stopping()) {
        warnx("%s %s: %s", field->name, value, torpor_sensor_result_text(result));
        _status = _status == EXIT_SUCCESS ? EXIT_FAILURE : _status;
    }
    if (result == -EACCES) {
        _explain_refusal();
    }
    device_check_disk(&_device);
    device_advertise(&_device);
}

static void _sleep_until(uint64_t due_ms)
{
    for (uint64_t now; !torpor_linux_stopping() && (now = torpor_linux_now_ms()) < due_ms;) {
        poll(NULL, 0, due_ms - now < NAP_MAX_MS ? (int)(due_ms - now) : NAP_MAX_MS);
    }
}

static uint64_t _interval_ms(const options_t *options)
{
    bool commanded = _device.sensor.interval != _device.config.interval;

    return commanded            ? (uint64_t)_device.sensor.interval * TORPOR_MS_PER_SECOND :
           options->interval_ms ? options->interval_ms :
                                  STDIN_SPACING_MS;
}

static void _run(const options_t *options)
{
    char identity[TORPOR_IDENTITY_HEX + 1];
    sample_t sample;

    torpor_identity_text(identity, _device.sensor.identity);
    printf("sensor %s\n", identity);
    torpor_linux_catch_stop();
    for (uint64_t taken = 0, due_ms = 0; options->count == 0 || taken < options->count; taken++) {
        if (!options->from_stdin) {
            _sleep_until(due_ms);
        }
        if (!(options->from_stdin ? _sample_line(&sample) : _sample_load(&sample))) {
            return;
        }
        _sleep_until(due_ms);
        if (torpor_linux_stopping()) {
            return;
        }
        uint64_t started_ms = torpor_linux_now_ms();
        _publish(options, &sample);
        due_ms = started_ms + _interval_ms(options);
    }
}

int main(int argc, char **argv)
{
    options_t options = options_parse(argc, argv);
    torpor_coap_client_t client = { 0 };

    setvbuf(stdout, NULL, _IOLBF, 0);
    if (device_print_if_held(&options)) {
        return EXIT_SUCCESS;
    }
    if (options.interval_ms == 0 && !options.from_stdin) {
        options.interval_ms = LOAD_INTERVAL_MS;
    }
    if (options.broker) {
        client = brokers_open(&_brokers, options.broker);
    }
    device_open(&_device, &options, client);
    _brokers.failover.store = _device.config.store;
    device_print(&options);
    if (options.broker) {
        _run(&options);
        brokers_close(&_brokers);
    }
    device_close(&_device);
    return torpor_linux_stopping() ? EXIT_SUCCESS : _status;
}
