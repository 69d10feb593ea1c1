/*
 * SPDX-License-Identifier: MIT
 */

#include <errno.h>
#include <string.h>

#include "document.h"

#define ADDRESS_BITS    128
#define ASCII_DELETE    0x7f
#define ALL_METHODS     0x7f
#define LIFETIME_MIN    2 /* hours; a ticket is renewed halfway */
#define TIMED_PASS_SIZE (sizeof(torpor_dtls_pass_t) + TORPOR_DTLS_EXPIRY_SIZE)

enum {
    RULE_ENTER,
    RULE_CONNECT,
    RULE_BYPASS,
    RULE_RESOURCE,
    RULE_LIFETIME,
};

typedef struct {
    unsigned kind;
    torpor_bytes_t sensor;
    torpor_bytes_t peer;
    torpor_dtls_endpoint_t where;
    unsigned prefix_bits;
    uint8_t methods;
    torpor_bytes_t path;
    uint32_t hours;
} rule_t;

static torpor_dtls_list_t _get_list(torpor_cbor_reader_t *reader)
{
    torpor_bytes_t array = torpor_cbor_skip(reader);
    torpor_dtls_list_t list = torpor_cbor_reader(array.data, array.len);

    torpor_cbor_get_head(&list, TORPOR_CBOR_ARRAY);
    reader->failed |= list.failed;
    return list;
}

static bool _has_more(const torpor_dtls_list_t *list)
{
    return !list->failed && list->left > 0;
}

static void _expect_fields(torpor_cbor_reader_t *reader, unsigned count)
{
    if (torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY) != count) {
        reader->failed = true;
    }
}

static void _require(torpor_cbor_reader_t *reader, bool condition)
{
    reader->failed |= !condition;
}

/* Names reach logs and C strings, so they hold no control characters. */
static bool _is_name(torpor_bytes_t name)
{
    for (size_t i = 0; i < name.len; i++) {
        if (name.data[i] < ' ' || name.data[i] == ASCII_DELETE) {
            return false;
        }
    }
    return name.len > 0 && name.len <= TORPOR_DTLS_NAME_MAX;
}

static torpor_bytes_t _get_name(torpor_cbor_reader_t *reader)
{
    torpor_bytes_t name = torpor_cbor_get_text(reader);
    _require(reader, _is_name(name));
    return name;
}

static void _get_endpoint(torpor_cbor_reader_t *reader, torpor_dtls_endpoint_t *endpoint)
{
    torpor_cbor_get_fixed(reader, endpoint->address, sizeof(endpoint->address));
    torpor_be_put(endpoint->port, 2, (uint32_t)torpor_cbor_get_uint(reader, UINT16_MAX));
}

static void _get_suites(torpor_cbor_reader_t *reader, uint16_t suites[TORPOR_DTLS_SUITES_MAX])
{
    uint64_t count = torpor_cbor_get_head(reader, TORPOR_CBOR_ARRAY);

    _require(reader, count > 0 && count <= TORPOR_DTLS_SUITES_MAX);
    for (size_t i = 0; i < count && !reader->failed; i++) {
        suites[i] = (uint16_t)torpor_cbor_get_uint(reader, UINT16_MAX);
        _require(reader,
                 suites[i] == TORPOR_DTLS_SUITE_CCM_8 || suites[i] == TORPOR_DTLS_SUITE_CCM);
    }
}

bool torpor_dtls_next_der(torpor_dtls_list_t *list, torpor_bytes_t *der)
{
    if (!_has_more(list)) {
        return false;
    }
    *der = torpor_cbor_get_bytes(list);
    return !list->failed;
}

static bool _all_der(torpor_dtls_list_t list)
{
    torpor_bytes_t der;
    while (torpor_dtls_next_der(&list, &der)) {
    }
    return !list.failed;
}

/* Returns the length of the secret, or 0 at the end of the list. */
static size_t _next_sensor(torpor_dtls_list_t *sensors, torpor_dtls_entry_t *entry)
{
    if (!_has_more(sensors)) {
        return 0;
    }
    memset(entry, 0, sizeof(*entry));
    _expect_fields(sensors, SENSOR_FIELDS);
    entry->name = _get_name(sensors);
    _get_endpoint(sensors, &entry->endpoint);
    _get_suites(sensors, entry->suites);
    entry->chain = _get_list(sensors);
    _require(sensors, _has_more(&entry->chain) && _all_der(entry->chain));
    entry->private_key = torpor_cbor_get_bytes(sensors);
    entry->generation = (uint32_t)torpor_cbor_get_uint(sensors, UINT32_MAX);

    torpor_bytes_t secret = torpor_cbor_get_bytes(sensors);
    _require(sensors, secret.len > 0);
    entry->secret = secret.data;
    if (secret.len == TIMED_PASS_SIZE) {
        entry->expiry =
            torpor_be_get(secret.data + sizeof(torpor_dtls_pass_t), TORPOR_DTLS_EXPIRY_SIZE);
    }
    return sensors->failed ? 0 : secret.len;
}

bool torpor_dtls_next_sensor(torpor_dtls_list_t *sensors, torpor_dtls_entry_t *entry)
{
    return _next_sensor(sensors, entry) > 0;
}

static bool _next_rule(torpor_dtls_list_t *rules, rule_t *rule)
{
    if (!_has_more(rules)) {
        return false;
    }
    memset(rule, 0, sizeof(*rule));
    uint64_t fields = torpor_cbor_get_head(rules, TORPOR_CBOR_ARRAY);
    rule->kind = (unsigned)torpor_cbor_get_uint(rules, RULE_LIFETIME);
    rule->sensor = _get_name(rules);

    if (rule->kind == RULE_ENTER) {
        _require(rules, fields == 3);
        rule->peer = _get_name(rules);
    }
    else if (rule->kind == RULE_CONNECT) {
        _require(rules, fields == 5);
        rule->peer = _get_name(rules);
        _get_endpoint(rules, &rule->where);
    }
    else if (rule->kind == RULE_RESOURCE) {
        _require(rules, fields == 5);
        rule->peer = _get_name(rules);
        rule->methods = (uint8_t)torpor_cbor_get_uint(rules, ALL_METHODS);
        rule->path = _get_name(rules);
    }
    else if (rule->kind == RULE_LIFETIME) {
        rule->hours = (uint32_t)torpor_cbor_get_uint(rules, UINT16_MAX);
        _require(rules, fields == 3 && rule->hours >= LIFETIME_MIN);
    }
    else {
        _require(rules, fields == 4);
        torpor_cbor_get_fixed(rules, rule->where.address, sizeof(rule->where.address));
        rule->prefix_bits = (unsigned)torpor_cbor_get_uint(rules, ADDRESS_BITS);
    }
    return !rules->failed;
}

/* Returns the link key, or NULL at the end of the list. */
static const uint8_t *_next_gateway(torpor_dtls_list_t *gateways, uint32_t *number,
                                    torpor_bytes_t *name, torpor_dtls_list_t *sensors)
{
    if (!_has_more(gateways)) {
        return NULL;
    }
    _expect_fields(gateways, GATEWAY_FIELDS);
    *name = _get_name(gateways);
    *number = (uint32_t)torpor_cbor_get_uint(gateways, UINT32_MAX);
    torpor_bytes_t key = torpor_cbor_get_bytes(gateways);
    _require(gateways,
             *number != TORPOR_DTLS_LOCAL_GATEWAY && key.len == TORPOR_DTLS_LINK_KEY_SIZE);

    *sensors = _get_list(gateways);
    torpor_dtls_list_t names = *sensors;
    while (_has_more(&names)) {
        _get_name(&names);
    }
    _require(gateways, !names.failed);
    return gateways->failed ? NULL : key.data;
}

const uint8_t *torpor_dtls_find_gateway(const torpor_dtls_policy_t *database, uint32_t number,
                                        torpor_bytes_t *name, torpor_dtls_list_t *sensors)
{
    torpor_dtls_list_t gateways = database->gateways;
    const uint8_t *key;
    uint32_t found = 0;

    while ((key = _next_gateway(&gateways, &found, name, sensors)) && found != number) {
    }
    return key;
}

static bool _lists_are_sound(torpor_dtls_policy_t walk)
{
    const size_t secret_size = walk.is_grant ? sizeof(torpor_dtls_pass_t) : TORPOR_DTLS_KEY_SIZE;
    torpor_dtls_entry_t entry;
    size_t len;
    while ((len = _next_sensor(&walk.sensors, &entry)) == secret_size ||
           (walk.is_grant && len == TIMED_PASS_SIZE)) {
    }

    rule_t rule;
    while (_next_rule(&walk.rules, &rule)) {
    }

    uint32_t number;
    torpor_bytes_t name;
    torpor_dtls_list_t names;
    while (_next_gateway(&walk.gateways, &number, &name, &names)) {
    }

    return len == 0 && !walk.sensors.failed && !walk.rules.failed && !walk.gateways.failed &&
           _all_der(walk.authorities) && _all_der(walk.revocations);
}

int torpor_dtls_policy_parse(torpor_dtls_policy_t *policy, const void *data, size_t len)
{
    torpor_cbor_reader_t reader = torpor_cbor_reader(data, len);
    uint64_t fields = torpor_cbor_get_head(&reader, TORPOR_CBOR_ARRAY);
    torpor_bytes_t label = torpor_cbor_get_text(&reader);
    uint64_t version = torpor_cbor_get_uint(&reader, UINT64_MAX);

    policy->is_grant = torpor_bytes_are(label, GRANT_LABEL);
    if (reader.failed || !(policy->is_grant || torpor_bytes_are(label, DATABASE_LABEL))) {
        return -EBADMSG;
    }
    if (version != DOCUMENT_VERSION) {
        return -ENOTSUP;
    }
    policy->authorities = _get_list(&reader);
    policy->revocations = _get_list(&reader);
    policy->rules = _get_list(&reader);
    policy->sensors = _get_list(&reader);
    policy->gateways = _get_list(&reader);

    bool sound =
        fields == DOCUMENT_FIELDS && torpor_cbor_done(&reader) && _lists_are_sound(*policy);
    return sound ? 0 : -EBADMSG;
}

static uint8_t _lower(uint8_t letter)
{
    return letter >= 'A' && letter <= 'Z' ? (uint8_t)(letter - 'A' + 'a') : letter;
}

bool torpor_dtls_name_matches(torpor_bytes_t pattern, torpor_bytes_t name)
{
    if (pattern.len > 0 && pattern.data[0] == '*' && (pattern.len == 1 || pattern.data[1] == '.')) {
        pattern.data++;
        pattern.len--;
        if (name.len <= pattern.len) {
            return false;
        }
        name.data += name.len - pattern.len;
        name.len = pattern.len;
    }
    for (size_t i = 0; i < pattern.len && i < name.len; i++) {
        if (_lower(pattern.data[i]) != _lower(name.data[i])) {
            return false;
        }
    }
    return pattern.len == name.len;
}

static bool _next_rule_for(torpor_dtls_list_t *rules, unsigned kind,
                           const torpor_dtls_entry_t *sensor, rule_t *rule)
{
    while (_next_rule(rules, rule)) {
        if (rule->kind == kind && torpor_dtls_name_matches(rule->sensor, sensor->name)) {
            return true;
        }
    }
    return false;
}

bool torpor_dtls_may_enter(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                           torpor_bytes_t name)
{
    torpor_dtls_list_t rules = policy->rules;
    rule_t rule;

    while (_next_rule_for(&rules, RULE_ENTER, sensor, &rule)) {
        if (torpor_dtls_name_matches(rule.peer, name)) {
            return _is_name(name);
        }
    }
    return false;
}

int torpor_dtls_rights(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                       torpor_bytes_t name, uint8_t rights[TORPOR_DTLS_RIGHTS_MAX])
{
    torpor_dtls_list_t rules = policy->rules;
    rule_t rule;
    size_t len = 0;

    while (_is_name(name) && _next_rule_for(&rules, RULE_RESOURCE, sensor, &rule)) {
        if (!torpor_dtls_name_matches(rule.peer, name)) {
            continue;
        }
        if (len + 2 + rule.path.len > TORPOR_DTLS_RIGHTS_MAX) {
            return -ENOBUFS;
        }
        rights[len++] = rule.methods;
        rights[len++] = (uint8_t)rule.path.len;
        memcpy(&rights[len], rule.path.data, rule.path.len);
        len += rule.path.len;
    }
    return (int)len;
}

uint32_t torpor_dtls_ticket_lifetime(const torpor_dtls_policy_t *policy,
                                     const torpor_dtls_entry_t *sensor)
{
    torpor_dtls_list_t rules = policy->rules;
    rule_t rule;

    return _next_rule_for(&rules, RULE_LIFETIME, sensor, &rule) ? rule.hours : 0;
}

bool torpor_dtls_may_connect(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                             const torpor_dtls_endpoint_t *server, torpor_bytes_t *name)
{
    torpor_dtls_list_t rules = policy->rules;
    rule_t rule;

    while (_next_rule_for(&rules, RULE_CONNECT, sensor, &rule)) {
        if (memcmp(&rule.where, server, sizeof(*server)) == 0) {
            *name = rule.peer;
            return true;
        }
    }
    return false;
}

static bool _in_prefix(const uint8_t *address, const uint8_t *prefix, unsigned bits)
{
    unsigned whole = bits / 8;
    unsigned rest = bits % 8;

    return memcmp(address, prefix, whole) == 0 &&
           (rest == 0 || (address[whole] ^ prefix[whole]) >> (8 - rest) == 0);
}

bool torpor_dtls_may_bypass(const torpor_dtls_policy_t *policy, const torpor_dtls_entry_t *sensor,
                            const uint8_t address[16])
{
    torpor_dtls_list_t rules = policy->rules;
    rule_t rule;

    while (_next_rule_for(&rules, RULE_BYPASS, sensor, &rule)) {
        if (_in_prefix(address, rule.where.address, rule.prefix_bits)) {
            return true;
        }
    }
    return false;
}
