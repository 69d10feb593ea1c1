/*
 * SPDX-License-Identifier: MIT
 */

/* Reporting on change. Each value is reduced to a level, which is compared with the last report's. */

#include <string.h>

#include "internal.h"
#include "torpor/crypto.h"

#if WITH_CHANGE

#  define MISSING   INT64_MIN
#  define LEVEL_MAX (INT64_MAX / 4)
#  define REPORTED  (INT64_C(1) << 32)

/* Levels are this much finer than their band, so that a value just past a limit counts as past it. */
#  define FINER_DIGITS 6
#  define FINER        INT64_C(1000000)

static int64_t *_memory(torpor_sensor_t *sensor, unsigned topic)
{
    const torpor_sensor_config_t *config = sensor->config;
    int64_t *memory = sensor->reported;

    while (topic-- > 0) {
        memory += config->policies[topic].on_change ? 1 + config->topics[topic].field_count : 0;
    }
    return memory;
}

/* The band of a field, or NULL if any change of it counts. */
static const torpor_band_t *_band(const torpor_sensor_t *sensor, unsigned topic, unsigned field)
{
    const torpor_band_t *bands = sensor->config->policies[topic].bands;
    bool number =
        torpor_field_type(&sensor->config->topics[topic].fields[field]) == TORPOR_VALUE_NUMBER;

    return bands && number && (bands[field].width > 0 || bands[field].low < bands[field].high) ?
               &bands[field] :
               NULL;
}

static int64_t _digest(const torpor_value_t *value)
{
    uint8_t encoded[TORPOR_CONTENT_MAX + 2];
    torpor_cbor_writer_t writer = torpor_cbor_writer(encoded, sizeof(encoded));
    uint8_t hash[TORPOR_SHA256_SIZE];
    int64_t digest;

    torpor_values_put(&writer, value, 1, 0);
    torpor_sha256(hash, encoded, writer.len);
    memcpy(&digest, hash, sizeof(digest));
    return digest | 1;
}

static int64_t _level(const torpor_value_t *value, const torpor_band_t *band)
{
    if (value->missing || !band) {
        return value->missing ? MISSING : _digest(value);
    }
    int64_t level = value->mantissa;
    int shift = value->exponent - band->exponent + FINER_DIGITS;

    for (; shift < 0; shift++) {
        level /= 10;
    }
    for (; shift > 0 && level <= LEVEL_MAX / 10 && level >= -LEVEL_MAX / 10; shift--) {
        level *= 10;
    }
    if (shift > 0 || level > LEVEL_MAX || level < -LEVEL_MAX) {
        return level > 0 ? LEVEL_MAX : -LEVEL_MAX;
    }
    return level;
}

/* -1 below the limits, 1 above, and otherwise 0 */
static int _zone(int64_t level, const torpor_band_t *band)
{
    bool limited = band->low < band->high && level != MISSING;

    return limited ? (level > band->high * FINER) - (level < band->low * FINER) : 0;
}

static haste_t _compare(int64_t level, int64_t last, const torpor_band_t *band)
{
    if (level == last || !band) {
        return level == last ? HASTE_NONE : HASTE_PROMPT;
    }
    bool moved = level == MISSING || last == MISSING ||
                 (level > last ? level - last : last - level) >= band->width * FINER;
    int zone = _zone(level, band);

    /* A return within the limits waits for the dead band, so that a value on the limit cannot chatter. */
    if (zone != _zone(last, band) && (moved || zone != 0)) {
        return HASTE_URGENT;
    }
    return moved ? HASTE_PROMPT : HASTE_NONE;
}

haste_t torpor_change_judge(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                            uint32_t now)
{
    const int64_t *memory = _memory(sensor, topic);
    uint32_t silence = sensor->config->policies[topic].silence;
    haste_t haste = HASTE_NONE;

    if (!memory[0]) {
        haste = HASTE_PROMPT;
    }
    else if (silence > 0 && now - (uint32_t)memory[0] + sensor->interval / 2 >= silence) {
        haste = HASTE_ROUTINE;
    }
    for (unsigned i = 0; i < sensor->config->topics[topic].field_count; i++) {
        const torpor_band_t *band = _band(sensor, topic, i);
        haste_t own = _compare(_level(&values[i], band), memory[0] ? memory[1 + i] : MISSING, band);
        haste = own > haste ? own : haste;
    }
    return haste;
}

void torpor_change_note(torpor_sensor_t *sensor, unsigned topic, const torpor_value_t *values,
                        uint32_t now)
{
    if (!sensor->config->policies[topic].on_change) {
        return;
    }
    int64_t *memory = _memory(sensor, topic);

    memory[0] = REPORTED | now;
    for (unsigned i = 0; i < sensor->config->topics[topic].field_count; i++) {
        memory[1 + i] = _level(&values[i], _band(sensor, topic, i));
    }
}

#endif
