/*
 * SPDX-License-Identifier: MIT
 */

/* Which CoAP resources a session may use. Each right is its methods, a length and a path. */

#include <string.h>

#include "torpor/dtls_sensor.h"

#define RIGHT_HEAD_SIZE 2
#define METHOD_MAX      7 /* iPATCH */

static bool _covers(torpor_bytes_t pattern, const char *path)
{
    if (pattern.len == 0 || pattern.data[pattern.len - 1] != '*') {
        return torpor_bytes_equal(pattern, path, strlen(path));
    }
    /* A file server might follow dots out of the subtree. */
    return strlen(path) >= pattern.len - 1 && memcmp(path, pattern.data, pattern.len - 1) == 0 &&
           !strstr(path, "/..");
}

bool torpor_dtls_lease_permits(const torpor_dtls_lease_t *lease, unsigned code, const char *path)
{
    unsigned method = code >= 1 && code <= METHOD_MAX ? 1U << (code - 1) : 0;

    for (size_t at = 0; at + RIGHT_HEAD_SIZE <= lease->rights_len;) {
        const uint8_t *right = &lease->rights[at];
        const torpor_bytes_t pattern = { right + RIGHT_HEAD_SIZE, right[1] };

        at += RIGHT_HEAD_SIZE + pattern.len;
        if (at <= lease->rights_len && (right[0] & method) && _covers(pattern, path)) {
            return true;
        }
    }
    return lease->rights_len == 0;
}
