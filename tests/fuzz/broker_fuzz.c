/*
 * One request to a broker that has one sensor: compact readings, registrations, commands, grants, topic
 * properties and queries. The input is a method, a type, a path with its query, a zero byte and a
 * payload. With a type, the payload is signed first, so that the code behind the check is reached.
 * In a path "@" stands for the sensor's identity, and "^" and "~" start Block2 and Observe. In a signed
 * payload, runs of 0xee, 0xed, 0xec and 0xeb stand for the Echo value, the sensor's identity, its key
 * and the broker's identity.
 */

#include <string.h>

#include "core/pubsub/private_site.h"
#include "support/check.h"

#define ECHO_SIZE 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const torpor_broker_peer_t peer = { .principal = TORPOR_OPERATOR };
static const torpor_now_t now = { 0, SITE_EPOCH };
static site_t *site;
static site_t pristine;
static emulated_flash_t *pristine_flash;
static node_t *node;
static uint8_t echo[ECHO_SIZE];
static char identity[TORPOR_IDENTITY_HEX + 1];

static void set_up(void)
{
    static const uint8_t hello[35] = { 0x82, 0x50, [18] = 0x50 };
    torpor_coap_t request;
    torpor_coap_t response;

    node = private_node_new(1, false, TORPOR_CURVE_25519, 0);
    node->config.private_topics = TORPOR_TOPIC_BIT(1);
    site = node->site;
    CHECK_EQ(node_publish(node, 0, 1), TORPOR_SENSOR_CONFIRMED);
    CHECK_EQ(site_command(site, node, 1), TORPOR_COAP_CREATED);
    torpor_identity_text(identity, node->sensor.identity);

    torpor_coap_init(&request, TORPOR_COAP_POST, true);
    torpor_coap_add_path(&request, TORPOR_COAP_URI_PATH, TORPOR_REGISTRATION_PATH);
    request.payload = (torpor_bytes_t){ hello, sizeof(hello) };
    torpor_broker_handle(&site->broker, &peer, &request, &response, now);
    memcpy(echo, torpor_coap_get(&response, TORPOR_COAP_ECHO, 0).data, sizeof(echo));

    pristine = *site;
    pristine_flash = emulated_flash_new(&EMULATED_NRF52, site->flash->size, 1);
    emulated_flash_copy(pristine_flash, site->flash);
}

static void add_target(torpor_coap_t *request, const uint8_t *text, size_t len)
{
    uint16_t option = TORPOR_COAP_URI_PATH;

    for (size_t start = 0, end = 0; end <= len; end++) {
        if (end < len && !strchr("/?&^~", text[end])) {
            continue;
        }
        bool own = end == start + 1 && text[start] == '@';
        torpor_coap_add(request, option, own ? (const void *)identity : text + start,
                        own ? strlen(identity) : end - start);
        option = end == len || text[end] == '/' ? TORPOR_COAP_URI_PATH :
                 text[end] == '^'               ? TORPOR_COAP_BLOCK2 :
                 text[end] == '~'               ? TORPOR_COAP_OBSERVE :
                                                  TORPOR_COAP_URI_QUERY;
        start = end + 1;
    }
}

/* Writes `known` over each stretch that starts with four bytes of `mark`. */
static void fill_in(uint8_t *payload, size_t len, uint8_t mark, const uint8_t *known, size_t size)
{
    const uint8_t marks[] = { mark, mark, mark, mark };
    uint8_t *at = memmem(payload, len, marks, sizeof(marks));

    if (at && (size_t)(payload + len - at) >= size) {
        memcpy(at, known, size);
    }
}

static torpor_bytes_t signed_payload(uint8_t type, torpor_bytes_t payload, bool enveloped)
{
    static uint8_t buf[2048] = { TORPOR_ENVELOPE_OBJECT };
    const torpor_key_t *key = type == TORPOR_TYPE_COMMAND || type == TORPOR_TYPE_GRANT ?
                                  &site->controller :
                                  &node->sensor.key;
    torpor_cose_header_t header = { .type = type, .counter = 50, .topic = torpor_text("temp") };
    torpor_cbor_writer_t writer =
        torpor_cbor_writer(buf + TORPOR_ENVELOPE_SIZE, sizeof(buf) - TORPOR_ENVELOPE_SIZE);
    size_t start = torpor_cose_begin(&writer, TORPOR_CURVE_25519, &header);

    torpor_cbor_put_raw(&writer, payload.data, payload.len);
    fill_in(writer.buf, writer.len, 0xee, echo, sizeof(echo));
    fill_in(writer.buf, writer.len, 0xed, node->sensor.identity, TORPOR_IDENTITY_SIZE);
    fill_in(writer.buf, writer.len, 0xec, node->sensor.key.public_key.bytes, 32);
    fill_in(writer.buf, writer.len, 0xeb, torpor_broker_identity(&site->broker),
            TORPOR_IDENTITY_SIZE);
    torpor_cose_sign(&writer, start, key);
    return enveloped ? (torpor_bytes_t){ buf, TORPOR_ENVELOPE_SIZE + writer.len } :
                       (torpor_bytes_t){ writer.buf, writer.len };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = size > 2 ? memchr(data + 2, 0, size - 2) : NULL;
    torpor_coap_t request;
    torpor_coap_t response;

    if (!end) {
        return 0;
    }
    if (!site) {
        set_up();
    }
    *site = pristine;
    emulated_flash_copy(site->flash, pristine_flash);

    torpor_coap_init(&request, data[0] & 7, true);
    bool echoed = data[0] & 8;
    if (echoed) {
        torpor_coap_add(&request, TORPOR_COAP_ECHO, echo, sizeof(echo));
    }
    add_target(&request, data + 2, (size_t)(end - data - 2));
    request.payload = (torpor_bytes_t){ end + 1, (size_t)(data + size - end - 1) };
    if (data[1] > 0) {
        request.payload = signed_payload(data[1], request.payload, data[2] == '0');
    }
    torpor_broker_handle(&site->broker, &peer, &request, &response, now);
    CHECK(response.code != TORPOR_COAP_SERVER_ERROR);
    CHECK(response.payload.len <= CONFIG_TORPOR_BROKER_BLOCK_SIZE);
    CHECK(echoed || data[1] > 0 || torpor_coap_size(&response) <= 3 * torpor_coap_size(&request));
    site_pass(site, 1);
    if (response.code < TORPOR_COAP_CONTENT) {
        site_reboot_broker(site);
    }
    return 0;
}
