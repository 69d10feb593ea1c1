/*
 * SPDX-License-Identifier: MIT
 */

#include <stdio.h>

#include "internal.h"

#define LETTERS    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS     "0123456789"
#define GROUPS     8
#define COAP_PORT  5683
#define COAPS_PORT 5684

/* Bytes past ASCII are those of an IRI, as in RFC 9176, B.4. The list checks that they are UTF-8. */
bool torpor_rd_uri_characters(torpor_bytes_t text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < 0x80 &&
            (!text.data[i] || !strchr(LETTERS DIGITS "-._~:/?#[]@!$&'()*+,;=%", text.data[i]))) {
            return false;
        }
    }
    return true;
}

/* The length of `scheme:`, or 0 */
static size_t _scheme_len(const char *uri)
{
    size_t len = strspn(uri, LETTERS) > 0 ? strspn(uri, LETTERS DIGITS "+-.") : 0;
    return len > 0 && uri[len] == ':' ? len + 1 : 0;
}

/* The length of `scheme://authority`, or 0 */
static size_t _origin_len(const char *uri)
{
    size_t scheme = _scheme_len(uri);

    if (scheme == 0 || strncmp(uri + scheme, "//", 2) != 0) {
        return 0;
    }
    size_t authority = strcspn(uri + scheme + 2, "/?#");
    return authority > 0 ? scheme + 2 + authority : 0;
}

bool torpor_rd_base_valid(const char *base)
{
    return strlen(base) < TORPOR_RD_BASE_SIZE && torpor_rd_uri_characters(torpor_text(base)) &&
           _origin_len(base) > 0 && !strpbrk(base, "?#");
}

bool torpor_rd_reference_valid(const char *reference)
{
    return strlen(reference) <= TORPOR_RD_REFERENCE_MAX &&
           torpor_rd_uri_characters(torpor_text(reference)) &&
           (reference[0] == '/' ? reference[1] != '/' : _scheme_len(reference) > 0);
}

void torpor_rd_resolve(char uri[URI_SIZE], const char *base, const char *reference)
{
    size_t origin = reference[0] == '/' ? _origin_len(base) : 0;

    memcpy(uri, base, origin);
    memcpy(uri + origin, reference, strlen(reference) + 1);
}

/* RFC 5952: the first longest run of two or more zero groups becomes `::`. */
static void _write_ipv6(char *text, size_t size, const uint8_t *address)
{
    size_t gap = GROUPS;
    size_t gap_len = 1;
    size_t len = 0;

    for (size_t i = 0, run = 0; i < GROUPS; i++) {
        run = torpor_be_get(address + 2 * i, 2) ? 0 : run + 1;
        if (run > gap_len) {
            gap = i + 1 - run;
            gap_len = run;
        }
    }
    text[len++] = '[';
    for (size_t i = 0; i < GROUPS; i++) {
        if (i == gap) {
            len += (size_t)snprintf(text + len, size - len, "::");
            i += gap_len - 1;
        }
        else {
            len += (size_t)snprintf(text + len, size - len, "%s%x",
                                    i == 0 || i == gap + gap_len ? "" : ":",
                                    (unsigned)torpor_be_get(address + 2 * i, 2));
        }
    }
    snprintf(text + len, size - len, "]");
}

void torpor_rd_base_of(char base[TORPOR_RD_BASE_SIZE], const char *scheme,
                       const torpor_endpoint_t *endpoint)
{
    static const uint8_t mapped[12] = { [10] = 0xff, [11] = 0xff };
    const uint8_t *ipv4 = endpoint->address + sizeof(mapped);
    char host[sizeof("[ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]")];
    char port[sizeof(":65535")] = "";

    if (memcmp(endpoint->address, mapped, sizeof(mapped)) == 0) {
        snprintf(host, sizeof(host), "%u.%u.%u.%u", ipv4[0], ipv4[1], ipv4[2], ipv4[3]);
    }
    else {
        _write_ipv6(host, sizeof(host), endpoint->address);
    }
    if (endpoint->port != (strncmp(scheme, "coaps", strlen("coaps")) ? COAP_PORT : COAPS_PORT)) {
        snprintf(port, sizeof(port), ":%u", endpoint->port);
    }
    snprintf(base, TORPOR_RD_BASE_SIZE, "%s://%s%s", scheme, host, port);
}
