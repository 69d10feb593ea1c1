/*
 * SPDX-License-Identifier: MIT
 */

/*
 * The backlog's readings in flash; doc/spec/state.md has the format.
 *
 * The store copies every live record whenever its log is full, so the flash lasts longest with few
 * and small ones. Therefore an entry only names its template, and a ring that the broker has emptied
 * starts again at its first key. Counters rise along the ring, which shows where it ends.
 *
 * A ring of the first release keeps its format until the broker confirms an entry, because an update
 * that is not heard falls back to the earlier firmware.
 */

#include <errno.h>

#include "internal.h"

#if WITH_BACKLOG

#  define RECORD_STATE    0
#  define RECORD_FIRST    1
#  define RECORD_TEMPLATE 0x8000 /* plus its number */
#  define TEMPLATES_MAX   (8 * TORPOR_TOPICS_MAX)

#  define VERSION      1
#  define STATE_ITEMS  4
#  define STATE_MAX    24
#  define CAPACITY_MAX 16384
#  define ENTRY_MAX    280 /* with its template; any such entry fits a batch */

/* An entry's first item holds these and, above them, its template's number. */
#  define HAS_GAP   1U
#  define IS_URGENT 2U
#  define FLAG_BITS 2

/* To a firmware without private topics this names a template that is missing, so it sends nothing. */
#  define IS_ENCRYPTED (WITH_PRIVATE ? (uint32_t)TEMPLATES_MAX << FLAG_BITS : 0)

/* For the capacity: the usual size of an entry without values, and of a value */
#  define USUAL_ENTRY   11
#  define USUAL_NUMBER  6
#  define USUAL_CONTENT (TORPOR_CONTENT_MAX / 2)

/* What the state record says of the entries that the broker has */
typedef struct {
    uint64_t counter; /* all up to this */
    uint32_t serial;  /* of the first release's, all below this */
} done_t;

size_t torpor_ring_room(const torpor_sensor_t *sensor)
{
    return sensor->config->size / 4 < ENTRY_MAX ? sensor->config->size / 4 : ENTRY_MAX;
}

static uint8_t *_room(const torpor_sensor_t *sensor)
{
    return sensor->config->buf + sensor->config->size - torpor_ring_room(sensor);
}

static uint32_t _waiting(const torpor_sensor_t *sensor)
{
    return sensor->backlog.next - sensor->backlog.first;
}

static uint16_t _key_of(const torpor_sensor_t *sensor, uint32_t position)
{
    return (uint16_t)(RECORD_FIRST + position % sensor->backlog.capacity);
}

int torpor_ring_read(const torpor_sensor_t *sensor, uint32_t position, entry_t *entry, bool whole)
{
    torpor_store_t *store = sensor->config->backlog;
    uint8_t *buf = _room(sensor);
    int len = torpor_store_get(store, _key_of(sensor, position), buf, torpor_ring_room(sensor));

    if (len < 0) {
        return len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(buf, (size_t)len);
    bool old = torpor_cbor_peek(&reader) == TORPOR_CBOR_UINT;
    uint32_t head =
        (uint32_t)torpor_cbor_get_head(&reader, old ? TORPOR_CBOR_UINT : TORPOR_CBOR_NINT);

    entry->serial = old ? head : NO_POSITION;
    entry->urgent = !old && (head & IS_URGENT);
    if (WITH_PRIVATE) {
        entry->encrypted = !old && (head & IS_ENCRYPTED);
        head &= ~IS_ENCRYPTED;
    }
    entry->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
    entry->gap = old || (head & HAS_GAP) ? torpor_cbor_get_uint(&reader, entry->counter) : 0;
    if (old) {
        torpor_template_get(&reader, &entry->form);
    }
    else if (whole) {
        int size = torpor_store_get(store, (uint16_t)(RECORD_TEMPLATE + (head >> FLAG_BITS)),
                                    buf + len, torpor_ring_room(sensor) - (size_t)len);
        torpor_cbor_reader_t form = torpor_cbor_reader(buf + len, size > 0 ? (size_t)size : 0);
        torpor_template_get(&form, &entry->form);
        reader.failed |= form.failed;
    }
    entry->values = (torpor_bytes_t){ reader.next, reader.left };
    return reader.failed ? -EBADMSG : 0;
}

static int _save_state(torpor_sensor_t *sensor)
{
    uint8_t state[STATE_MAX];
    torpor_cbor_writer_t writer = torpor_cbor_writer(state, sizeof(state));
    entry_t oldest = { .counter = sensor->backlog.newest + 1 };
    int result =
        _waiting(sensor) > 0 ? torpor_ring_read(sensor, sensor->backlog.first, &oldest, false) : 0;

    torpor_cbor_put_head(&writer, TORPOR_CBOR_ARRAY, STATE_ITEMS);
    torpor_cbor_put_int(&writer, VERSION);
    torpor_cbor_put_int(&writer, sensor->backlog.capacity);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, oldest.counter - 1);
    torpor_cbor_put_head(&writer, TORPOR_CBOR_UINT, sensor->backlog.accounted);
    result = result < 0 ?
                 result :
                 torpor_store_put(sensor->config->backlog, RECORD_STATE, state, writer.len);
    sensor->backlog.unsaved = result < 0;
    return result;
}

int torpor_ring_flush(torpor_sensor_t *sensor)
{
    return sensor->backlog.unsaved ? _save_state(sensor) : 0;
}

static void _advance(torpor_sensor_t *sensor, uint32_t first)
{
    sensor->backlog.first = first;
    if (sensor->backlog.urgent < first) {
        sensor->backlog.urgent = first;
    }
    if (_waiting(sensor) == 0 && !sensor->backlog.old_format) {
        sensor->backlog.first = sensor->backlog.next = 0;
        sensor->backlog.ahead[0] = sensor->backlog.ahead[1] = 0;
        sensor->backlog.urgent = NO_POSITION;
    }
}

/* With an empty ring: deletes the keys from `first` up to `end`, once flash calls them confirmed. */
static int _discard(torpor_sensor_t *sensor, uint16_t first, uint32_t end)
{
    int32_t key = torpor_store_next(sensor->config->backlog, first);

    if (key < 0 || (uint32_t)key >= end) {
        return key >= 0 || key == -ENOENT ? 0 : (int)key;
    }
    int result = _save_state(sensor);
    return result < 0 ? result : torpor_sensor_delete_range(sensor->config->backlog, first, end);
}

/* An empty ring takes on the size that is wanted, and keeps only the keys that it will soon reuse. */
static int _tidy(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    uint16_t capacity = sensor->backlog.capacity;
    uint16_t reused = config->batch_size ? config->batch_size : config->confirm_every;

    if (capacity == sensor->backlog.wanted) {
        return reused < capacity ? _discard(sensor, RECORD_FIRST + reused, RECORD_TEMPLATE) : 0;
    }
    int result = _discard(sensor, RECORD_FIRST, UINT32_MAX);
    sensor->backlog.capacity = sensor->backlog.wanted;
    result = result < 0 ? result : _save_state(sensor);
    sensor->backlog.capacity = result < 0 ? capacity : sensor->backlog.wanted;
    return result;
}

int torpor_ring_confirm(torpor_sensor_t *sensor, uint32_t position)
{
    if (position == sensor->backlog.first) {
        return 0;
    }
    sensor->backlog.old_format = false;
    _advance(sensor, position);
    sensor->backlog.unsaved = true;
    int result = _waiting(sensor) == 0 ? _tidy(sensor) : 0;

    /*
     * The next entry, at the first key, shows that the ring was emptied. A reboot before it only sends
     * some readings again. The first write is not put off, or a sensor that always reboots would stall.
     */
    bool put_off = _waiting(sensor) == 0 && sensor->backlog.confirmed_once;
    sensor->backlog.confirmed_once = true;
    return result < 0 || put_off ? result : torpor_ring_flush(sensor);
}

static int _load_state(torpor_sensor_t *sensor, done_t *done)
{
    uint8_t state[STATE_MAX];
    int len = torpor_store_get(sensor->config->backlog, RECORD_STATE, state, sizeof(state));

    if (len < 0) {
        return len == -ENOENT ? 0 : len;
    }
    torpor_cbor_reader_t reader = torpor_cbor_reader(state, (size_t)len);
    if (torpor_cbor_peek(&reader) == TORPOR_CBOR_UINT) {
        done->serial = (uint32_t)torpor_cbor_get_uint(&reader, UINT32_MAX);
        sensor->backlog.capacity = (uint16_t)torpor_cbor_get_uint(&reader, CAPACITY_MAX);
        sensor->backlog.old_format = true;
        /* This is how the first release noted a reading without a copy. */
        sensor->registration.uncopied |= !sensor->described;
    }
    else {
        torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
        if (torpor_cbor_get_uint(&reader, UINT8_MAX) > VERSION) {
            return -ENOTSUP;
        }
        sensor->backlog.capacity = (uint16_t)torpor_cbor_get_uint(&reader, CAPACITY_MAX);
        done->counter = torpor_cbor_get_uint(&reader, UINT64_MAX);
        sensor->backlog.accounted = torpor_cbor_get_uint(&reader, UINT64_MAX);
    }
    return torpor_cbor_done(&reader) && sensor->backlog.capacity > 0 ? 0 : -EBADMSG;
}

/* Puts the ring's end behind the first run of rising counters, and gives the last of them. */
static int _find_newest(torpor_sensor_t *sensor, uint64_t *newest)
{
    int32_t key = RECORD_STATE;

    while ((key = torpor_store_next(sensor->config->backlog, (uint32_t)key + 1)) >= 0 &&
           key <= sensor->backlog.capacity) {
        entry_t entry;
        int result = torpor_ring_read(sensor, (uint32_t)key - RECORD_FIRST, &entry, false);
        if (result < 0 || entry.counter <= *newest) {
            return result;
        }
        *newest = entry.counter;
        sensor->backlog.next = sensor->backlog.capacity + (uint32_t)key;
    }
    return key >= 0 || key == -ENOENT ? 0 : (int)key;
}

static int _find_oldest(torpor_sensor_t *sensor, const done_t *done)
{
    uint32_t first = sensor->backlog.next;
    uint32_t last_serial = done->serial - 1;
    int result = 0;

    for (uint64_t later = UINT64_MAX; first > 0; first--) {
        entry_t entry;
        result = torpor_ring_read(sensor, first - 1, &entry, false);
        if (result < 0 || entry.counter >= later || entry.counter <= done->counter ||
            entry.serial < done->serial) {
            break;
        }
        if (later == UINT64_MAX) {
            last_serial = entry.serial;
            sensor->backlog.old_format &= entry.serial != NO_POSITION;
        }
        later = entry.counter;
        sensor->backlog.urgent = entry.urgent ? first - 1 : sensor->backlog.urgent;
    }
    if (sensor->backlog.old_format) {
        first += last_serial + 1 - sensor->backlog.next;
        sensor->backlog.next = last_serial + 1;
    }
    _advance(sensor, first);
    return result == -ENOENT ? 0 : result;
}

static uint32_t _record_size(const torpor_store_stats_t *stats, size_t len)
{
    return ((uint32_t)len + 2 * sizeof(uint32_t) + stats->unit - 1) / stats->unit * stats->unit +
           stats->unit;
}

/* A quarter of the log stays free, so that a full ring is not copied at every write. */
static int _derive_capacity(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;
    torpor_store_stats_t stats;
    int result = torpor_store_stats(config->backlog, &stats);

    if (result < 0) {
        return result;
    }
    uint32_t room = stats.capacity / 4 * 3;
    size_t largest = USUAL_ENTRY;
    for (unsigned i = 0; i < config->topic_count; i++) {
        const torpor_topic_t *topic = &config->topics[i];
        torpor_cbor_writer_t form = torpor_cbor_writer(config->buf, config->size);
        size_t size = USUAL_ENTRY;
        for (unsigned field = 0; field < topic->field_count; field++) {
            torpor_value_type_t type =
                TORPOR_HAS_TYPES ? torpor_field_type(&topic->fields[field]) : TORPOR_VALUE_NUMBER;
            size += type == TORPOR_VALUE_NUMBER  ? USUAL_NUMBER :
                    type == TORPOR_VALUE_BOOLEAN ? 1 :
                                                   USUAL_CONTENT;
        }
        largest = size > largest ? size : largest;
        torpor_template_put(&form, topic);
        room -= _record_size(&stats, form.len) < room ? _record_size(&stats, form.len) : room;
    }
    uint32_t fitting = room / _record_size(&stats, largest);
    uint16_t most = config->backlog_capacity ? config->backlog_capacity : CAPACITY_MAX;
    sensor->backlog.wanted = fitting < most ? (uint16_t)fitting : most;
    return fitting > 0 ? 0 : -ENOSPC;
}

static int _open(torpor_sensor_t *sensor)
{
    done_t done = { 0 };
    uint64_t newest = 0;
    int result = _derive_capacity(sensor);

    result = result < 0 ? result : _load_state(sensor, &done);
    result = result < 0 ? result : _find_newest(sensor, &newest);
    result = result < 0 ? result : _find_oldest(sensor, &done);
    if (result < 0) {
        return result;
    }
    /* Numbers that this sensor has not reached were another identity's. */
    sensor->backlog.newest = newest > done.counter ? newest : done.counter;
    if (sensor->backlog.newest > torpor_counter_last(&sensor->counter)) {
        return -EXDEV;
    }
    newest = newest > sensor->backlog.accounted ? newest : sensor->backlog.accounted;
    sensor->backlog.accounted = sensor->registration.uncopied ? 0 : newest;
    /* A ring that cannot be written now, as at low voltage, is sized when it takes its first entry. */
    if (_waiting(sensor) == 0 && !sensor->backlog.old_format &&
        sensor->backlog.capacity != sensor->backlog.wanted) {
        _tidy(sensor);
    }
    return 0;
}

int torpor_ring_open(torpor_sensor_t *sensor)
{
    const torpor_sensor_config_t *config = sensor->config;

    if (config->backlog == config->store || config->backlog_capacity > CAPACITY_MAX ||
        (config->backlog_capacity > 0 && config->batch_size > config->backlog_capacity)) {
        return -EINVAL;
    }
    sensor->backlog.urgent = NO_POSITION;
    sensor->backlog.error = _open(sensor);
    return 0;
}

/* Returns the number of the reading's template. Waiting readings of earlier firmware keep theirs. */
static int _store_template(torpor_sensor_t *sensor, const reading_t *reading)
{
    torpor_bytes_t form = reading->form.encoded;

    for (unsigned number = reading->topic; number < TEMPLATES_MAX; number += TORPOR_TOPICS_MAX) {
        uint16_t key = (uint16_t)(RECORD_TEMPLATE + number);
        int len =
            torpor_store_get(sensor->config->backlog, key, _room(sensor), torpor_ring_room(sensor));
        if (len >= 0 && torpor_bytes_equal(form, _room(sensor), (size_t)len)) {
            return (int)number;
        }
        if (len >= 0 && _waiting(sensor) > 0) {
            continue;
        }
        int result = len >= 0       ? _discard(sensor, RECORD_FIRST, UINT32_MAX) :
                     len == -ENOENT ? 0 :
                                      len;
        result = result < 0 ? result :
                              torpor_store_put(sensor->config->backlog, key, form.data, form.len);
        return result < 0 ? result : (int)number;
    }
    return -EOVERFLOW;
}

static int _store_entry(torpor_sensor_t *sensor, const reading_t *reading)
{
    uint64_t gap = sensor->backlog.accounted > 0 ? sensor->last - sensor->backlog.accounted - 1 : 0;
    size_t room = torpor_ring_room(sensor);

    if (reading->end > room) {
        return -ENOBUFS;
    }
    int number = sensor->backlog.capacity > 0 ? 0 : _tidy(sensor);
    /* The first release's format cannot say that an entry is private. */
    if (IS_PRIVATE(sensor, reading->topic)) {
        sensor->backlog.old_format = false;
    }
    bool old = sensor->backlog.old_format;
    number = number < 0 || old ? number : _store_template(sensor, reading);
    if (number < 0 || sensor->backlog.capacity == 0) {
        return number < 0 ? number : -ENOSPC;
    }
    torpor_bytes_t form = reading->form.encoded;
    torpor_cbor_writer_t entry = torpor_cbor_writer(_room(sensor), old ? room : room - form.len);
    unsigned head = (unsigned)number << FLAG_BITS | (gap > 0 ? HAS_GAP : 0) |
                    (reading->haste == HASTE_URGENT ? IS_URGENT : 0) |
                    (IS_PRIVATE(sensor, reading->topic) ? IS_ENCRYPTED : 0);
    torpor_cbor_put_head(&entry, old ? TORPOR_CBOR_UINT : TORPOR_CBOR_NINT,
                         old ? sensor->backlog.next : head);
    torpor_cbor_put_head(&entry, TORPOR_CBOR_UINT, sensor->last);
    if (gap > 0 || old) {
        torpor_cbor_put_head(&entry, TORPOR_CBOR_UINT, gap);
    }
    torpor_cbor_put_raw(&entry, form.data, old ? form.len : 0);
    torpor_cbor_put_raw(&entry, reading->values.data, reading->values.len);
    return entry.failed ?
               -ENOBUFS :
               torpor_store_put(sensor->config->backlog, _key_of(sensor, sensor->backlog.next),
                                entry.buf, entry.len);
}

int torpor_ring_add(torpor_sensor_t *sensor, const reading_t *reading)
{
    int result = sensor->backlog.error ? sensor->backlog.error : _store_entry(sensor, reading);

    /* Entries that are larger than usual fill the store before the ring. The oldest go then too. */
    while (result == -ENOSPC && !sensor->backlog.error && _waiting(sensor) > 1 &&
           torpor_store_delete(sensor->config->backlog, _key_of(sensor, sensor->backlog.first)) ==
               0) {
        _advance(sensor, sensor->backlog.first + 1);
        result = _store_entry(sensor, reading);
    }
    /* After a reboot, readings sent without a copy must not be taken for skipped numbers. */
    if (sensor->registration.uncopied != (result < 0)) {
        sensor->registration.uncopied = result < 0;
        torpor_registration_save(sensor->config->store, &sensor->registration);
    }
    sensor->backlog.accounted = result == 0 ? sensor->last : 0;
    sensor->backlog.newest = result == 0 ? sensor->last : sensor->backlog.newest;
    if (result == 0 && ++sensor->backlog.next - sensor->backlog.first > sensor->backlog.capacity) {
        _advance(sensor, sensor->backlog.first + 1);
    }
    return result;
}

#endif
