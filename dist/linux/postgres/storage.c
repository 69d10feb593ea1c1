/*
 * SPDX-License-Identifier: MIT
 */

/*
 * A site has one writer, so its items and what each topic serves are kept in RAM, and only commits
 * and the history go to the server. Nothing is ever undone: after a failure nobody knows whether the
 * commit arrived, so every call fails and the site is loaded afresh.
 */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../pubsub/database_keys.h"
#include "site.h"
#include "torpor/crypto.h"

/* A page of the history has about six rows. More are fetched only if many are passed over. */
#define FIRST_FETCH 12

typedef struct {
    uint8_t *data;
    size_t len;
} copy_t;

typedef struct {
    copy_t value; /* empty once deleted */
    uint8_t number;
    bool changed;
} item_t;

typedef struct {
    int64_t newest;  /* a sequence number, or 0 */
    int64_t ordinal; /* of the newest row; it goes on counting when the topic is dropped */
    int64_t served[LOG_OBJECT]; /* a row, whose sequence number is 0 if there is none */
    copy_t object;
} topic_t;

typedef struct {
    item_t *items;
    topic_t *topics;
    uint16_t item_count;
    uint8_t topic_count;
} slot_t;

struct cache {
    slot_t *slots; /* and last the broker's own */
    uint32_t slot_count;
    uint32_t history;
    int64_t newest;
    int64_t committed;
    int64_t start;    /* no new sequence number is lower */
    int64_t *changed; /* the keys of the items that the next commit writes */
    size_t changed_count;
    size_t changed_room;
};

static const char _items_after[] = "SELECT key, value FROM items WHERE site = $1::bigint"
                                   " AND key > $2 ORDER BY key LIMIT $3";

/* It leaps from topic to topic in the index, so that a takeover does not read the history. */
#define LAST_ROW_BEFORE(topic)                                                                     \
    "(SELECT topic, sequence, ordinal FROM log WHERE site = $1::bigint AND topic < " topic         \
    " ORDER BY topic DESC, ordinal DESC LIMIT 1)"
#define FIRST_HEAD LAST_ROW_BEFORE("$2::bigint")
#define NEXT_HEAD  LAST_ROW_BEFORE("head.topic")

static const char _topics_before[] =
    "WITH RECURSIVE head AS (" FIRST_HEAD " UNION ALL SELECT next.* FROM head, LATERAL " NEXT_HEAD
    " next) SELECT served.*, head.* FROM (SELECT * FROM head LIMIT $3) head LEFT JOIN LATERAL"
    " (SELECT " LOG_COLUMNS " FROM log WHERE site = $1::bigint AND topic = head.topic AND latest"
    " ORDER BY ordinal DESC LIMIT 1) served ON true";

enum {
    HEAD_TOPIC = LOG_OBJECT + 1,
    HEAD_SEQUENCE,
    HEAD_ORDINAL,
};

static const char _rows_after[] = "SELECT " LOG_COLUMNS " FROM log WHERE site = $1::bigint"
                                  " AND sequence > $2 ORDER BY sequence LIMIT $3";

static const char _topic_rows_after[] =
    "SELECT " LOG_COLUMNS " FROM log WHERE site = $1::bigint AND topic = $4::bigint"
    " AND sequence > $2 AND ordinal > coalesce((SELECT CASE topic WHEN $4::bigint THEN ordinal END"
    " FROM log WHERE site = $1::bigint AND sequence = $2), 0) ORDER BY ordinal LIMIT $3";

static void _set(copy_t *copy, torpor_bytes_t bytes)
{
    if (copy->data) {
        torpor_wipe(copy->data, copy->len);
    }
    if (copy->len != bytes.len) {
        free(copy->data);
        *copy = (copy_t){ bytes.len > 0 ? torpor_linux_allocate(bytes.len, 1) : NULL, bytes.len };
    }
    if (copy->data && bytes.len > 0) {
        memcpy(copy->data, bytes.data, bytes.len);
    }
}

static int _copy_out(copy_t copy, void *buf, size_t size)
{
    if (copy.len > size) {
        return -ENOBUFS;
    }
    if (copy.len > 0) {
        memcpy(buf, copy.data, copy.len);
    }
    return (int)copy.len;
}

/* NULL if it is not there and is not to be made, or if its slot is past the last. */
static item_t *_item(const cache_t *cache, int64_t key, bool make)
{
    if (key >> DATABASE_ITEM_BITS >= cache->slot_count) {
        return NULL;
    }
    slot_t *slot = &cache->slots[key < 0 ? cache->slot_count : key >> DATABASE_ITEM_BITS];
    for (size_t i = 0; i < slot->item_count; i++) {
        if (slot->items[i].number == (uint8_t)key) {
            return &slot->items[i];
        }
    }
    if (!make) {
        return NULL;
    }
    slot->items = torpor_linux_resize(slot->items, slot->item_count + 1U, sizeof(item_t));
    slot->items[slot->item_count] = (item_t){ .number = (uint8_t)key };
    return &slot->items[slot->item_count++];
}

static topic_t *_topic(const cache_t *cache, int64_t number, bool make)
{
    if ((uint64_t)number / TORPOR_TOPICS_MAX >= cache->slot_count) {
        return NULL;
    }
    slot_t *slot = &cache->slots[number / TORPOR_TOPICS_MAX];
    size_t place = (size_t)(number % TORPOR_TOPICS_MAX);
    if (place >= slot->topic_count && make) {
        slot->topics = torpor_linux_resize(slot->topics, place + 1, sizeof(topic_t));
        memset(slot->topics + slot->topic_count, 0,
               (place + 1 - slot->topic_count) * sizeof(topic_t));
        slot->topic_count = (uint8_t)(place + 1);
    }
    return place < slot->topic_count ? &slot->topics[place] : NULL;
}

static int _status(const torpor_postgres_t *site)
{
    return torpor_pg_trouble(site->link) ? -EIO : 0;
}

static int _get(void *context, uint32_t slot, uint8_t number, void *buf, size_t size)
{
    const torpor_postgres_t *site = context;
    const item_t *item = _item(site->cache, database_item_key(slot, number), false);

    return _status(site) < 0             ? -EIO :
           !item || item->value.len == 0 ? -ENOENT :
                                           _copy_out(item->value, buf, size);
}

static int _put(void *context, uint32_t slot, uint8_t number, const void *data, size_t len)
{
    const torpor_postgres_t *site = context;
    cache_t *cache = site->cache;
    int64_t key = database_item_key(slot, number);
    item_t *item = _item(cache, key, len > 0);

    if (!item) {
        return len > 0 ? torpor_pg_fail(site->link, "a slot past the capacity") : _status(site);
    }
    _set(&item->value, (torpor_bytes_t){ data, len });
    if (!item->changed) {
        if (cache->changed_count == cache->changed_room) {
            cache->changed_room = 2 * cache->changed_room + 1;
            cache->changed = torpor_linux_resize(cache->changed, cache->changed_room, sizeof(key));
        }
        cache->changed[cache->changed_count++] = key;
        item->changed = true;
    }
    return _status(site);
}

static int _append(void *context, const torpor_publication_t *publication, bool latest)
{
    torpor_postgres_t *site = context;
    cache_t *cache = site->cache;
    int64_t number = database_topic_number(publication->slot, publication->place);
    topic_t *topic = _topic(cache, number, true);

    if (!topic) {
        return torpor_pg_fail(site->link, "a slot past the capacity");
    }
    cache->newest = cache->newest < cache->start ? cache->start : cache->newest + 1;
    const int64_t row[LOG_OBJECT] = {
        [LOG_SEQUENCE] = cache->newest,
        [LOG_TOPIC] = number,
        [LOG_ORDINAL] = ++topic->ordinal,
        [LOG_LATEST] = latest,
        [LOG_PREVIOUS] = topic->newest,
        [LOG_COUNTER] = (int64_t)publication->counter,
        [LOG_RECEIVED] = (int64_t)publication->received,
        [LOG_FLOOR] = (int64_t)publication->floor,
    };
    topic->newest = cache->newest;
    if (latest) {
        memcpy(topic->served, row, sizeof(row));
        _set(&topic->object, publication->object);
    }
    torpor_pg_batch_row(&site->batch, row, publication->object);
    if (topic->ordinal > cache->history) {
        torpor_pg_batch_trim(&site->batch, number, topic->ordinal - cache->history,
                             topic->served[LOG_SEQUENCE]);
    }
    return _status(site);
}

static torpor_publication_t _publication(const int64_t row[LOG_OBJECT], torpor_bytes_t object)
{
    return (torpor_publication_t){
        .sequence = (uint64_t)row[LOG_SEQUENCE],
        .counter = (uint64_t)row[LOG_COUNTER],
        .received = (uint64_t)row[LOG_RECEIVED],
        .floor = (uint64_t)row[LOG_FLOOR],
        .previous = (uint64_t)row[LOG_PREVIOUS],
        .slot = (uint32_t)(row[LOG_TOPIC] / TORPOR_TOPICS_MAX),
        .place = (uint8_t)(row[LOG_TOPIC] % TORPOR_TOPICS_MAX),
        .object = object,
    };
}

static int _latest(void *context, torpor_publication_t *publication, uint8_t *buf, size_t size)
{
    const torpor_postgres_t *site = context;
    const topic_t *topic =
        _topic(site->cache, database_topic_number(publication->slot, publication->place), false);
    int result = _status(site) < 0                          ? -EIO :
                 !topic || topic->served[LOG_SEQUENCE] == 0 ? -ENOENT :
                                                              _copy_out(topic->object, buf, size);

    if (result >= 0) {
        *publication = _publication(topic->served, (torpor_bytes_t){ buf, (size_t)result });
    }
    publication->newest = topic ? (uint64_t)topic->newest : 0;
    return result < 0 ? result : 0;
}

static int _drop(void *context, uint32_t slot, uint8_t place)
{
    torpor_postgres_t *site = context;
    int64_t number = database_topic_number(slot, place);
    topic_t *topic = _topic(site->cache, number, false);

    if (topic && topic->newest != 0) {
        torpor_pg_batch_trim(&site->batch, number, topic->ordinal, 0);
        site->batch.highest = site->cache->newest;
        free(topic->object.data);
        *topic = (topic_t){ .ordinal = topic->ordinal };
    }
    return _status(site);
}

static int _commit(void *context)
{
    torpor_postgres_t *site = context;
    cache_t *cache = site->cache;

    for (size_t i = 0; i < cache->changed_count; i++) {
        item_t *item = _item(cache, cache->changed[i], true);
        torpor_pg_batch_item(&site->batch, cache->changed[i],
                             (torpor_bytes_t){ item->value.data, item->value.len });
        item->changed = false;
    }
    cache->changed_count = 0;

    int result = torpor_pg_batch_store(site, &site->batch);
    cache->newest = cache->committed = result < 0 ? cache->committed : cache->newest;
    return result;
}

static torpor_bytes_t _read_row(const torpor_pg_t *link, int index, int64_t row[LOG_OBJECT])
{
    for (int column = 0; column < LOG_OBJECT; column++) {
        row[column] = torpor_pg_number(link, index, column);
    }
    return torpor_pg_bytes(link, index, LOG_OBJECT);
}

/* After a start with a shorter history, a topic keeps its older rows until its next publication. */
static bool _kept(const cache_t *cache, const int64_t row[LOG_OBJECT])
{
    const topic_t *topic = _topic(cache, row[LOG_TOPIC], false);

    return topic && (row[LOG_SEQUENCE] == topic->served[LOG_SEQUENCE] ||
                     topic->ordinal - row[LOG_ORDINAL] < cache->history);
}

static int _history(void *context, const torpor_publication_t *after, torpor_history_visit_t visit,
                    void *visit_context)
{
    const torpor_postgres_t *site = context;
    bool all = after->slot == TORPOR_BROKER_ANY_SLOT;
    int64_t topic = database_topic_number(after->slot, after->place);
    int64_t sequence = after->sequence > INT64_MAX ? INT64_MAX : (int64_t)after->sequence;
    const topic_t *known = all ? NULL : _topic(site->cache, topic, false);
    int64_t last = all ? site->cache->committed : known ? known->newest : 0;

    for (int limit = FIRST_FETCH; sequence < last;
         limit = limit < ROWS_AT_ONCE ? 2 * limit : limit) {
        int count = PG_QUERY(site->link, all ? _rows_after : _topic_rows_after, PG_NUMBER(site->id),
                             PG_NUMBER(sequence), PG_NUMBER(limit),
                             all ? (torpor_bytes_t){ NULL, 0 } : PG_NUMBER(topic));
        for (int i = 0; i < count; i++) {
            int64_t row[LOG_OBJECT];
            torpor_bytes_t object = _read_row(site->link, i, row);
            torpor_publication_t publication = _publication(row, object);
            if (_kept(site->cache, row) && !visit(visit_context, &publication)) {
                return 0;
            }
            sequence = row[LOG_SEQUENCE];
        }
        if (count < limit) {
            break;
        }
    }
    return _status(site);
}

static uint64_t _newest(void *context)
{
    return (uint64_t)((const torpor_postgres_t *)context)->cache->newest;
}

static void _make_cache(torpor_postgres_t *site, uint32_t slots, uint32_t history)
{
    site->cache = torpor_linux_allocate(1, sizeof(cache_t));
    *site->cache = (cache_t){
        .slots = torpor_linux_allocate(slots + 1, sizeof(slot_t)),
        .slot_count = slots,
        .history = history,
        .newest = site->highest,
        .committed = site->highest,
        .start = torpor_database_first_sequence(site->highest),
    };
}

/* Loads up to `limit` items past `key`, which moves on. Returns how many, or an error. */
static int _load_items(torpor_postgres_t *site, int64_t *key, int limit)
{
    int count =
        PG_QUERY(site->link, _items_after, PG_NUMBER(site->id), PG_NUMBER(*key), PG_NUMBER(limit));

    for (int i = 0; i < count; i++) {
        *key = torpor_pg_number(site->link, i, 0);
        item_t *item = _item(site->cache, *key, true);
        if (!item) {
            return -ENOMEM;
        }
        _set(&item->value, torpor_pg_bytes(site->link, i, 1));
    }
    return count;
}

static int _load_topics(torpor_postgres_t *site, int64_t *before)
{
    const torpor_pg_t *link = site->link;
    int count = PG_QUERY(site->link, _topics_before, PG_NUMBER(site->id), PG_NUMBER(*before),
                         PG_NUMBER(ROWS_AT_ONCE));

    for (int i = 0; i < count; i++) {
        int64_t number = torpor_pg_number(link, i, HEAD_TOPIC);
        topic_t *topic = _topic(site->cache, number, true);
        if (!topic) {
            return -ENOMEM;
        }
        topic->newest = torpor_pg_number(link, i, HEAD_SEQUENCE);
        topic->ordinal = torpor_pg_number(link, i, HEAD_ORDINAL);
        _set(&topic->object, _read_row(link, i, topic->served));
        *before = number < *before ? number : *before;
    }
    return count;
}

int torpor_postgres_load(torpor_postgres_t *site, uint32_t slots, uint32_t history)
{
    int64_t key = INT64_MIN;
    int64_t topic = INT64_MAX;
    int result;

    _make_cache(site, slots, history);
    while ((result = _load_items(site, &key, ROWS_AT_ONCE)) > 0) {
    }
    while (result >= 0 && (result = _load_topics(site, &topic)) > 0) {
    }
    return result;
}

int torpor_postgres_load_keys(torpor_postgres_t *site)
{
    int64_t key = database_item_key(TORPOR_BROKER_OWN_SLOT, 0) - 1;

    _make_cache(site, 1, 1);
    return _load_items(site, &key, 1) < 0 ? -EIO : 0;
}

torpor_broker_storage_t torpor_postgres_storage(torpor_postgres_t *site)
{
    return (torpor_broker_storage_t){ _get,    _put,     _append, _latest, _drop,
                                      _commit, _history, _newest, site };
}

void torpor_pg_cache_free(cache_t *cache)
{
    if (!cache) {
        return;
    }
    for (slot_t *slot = cache->slots; slot <= cache->slots + cache->slot_count; slot++) {
        for (size_t i = 0; i < slot->item_count; i++) {
            _set(&slot->items[i].value, (torpor_bytes_t){ NULL, 0 });
        }
        for (size_t i = 0; i < slot->topic_count; i++) {
            free(slot->topics[i].object.data);
        }
        free(slot->items);
        free(slot->topics);
    }
    free(cache->slots);
    free(cache->changed);
    free(cache);
}
