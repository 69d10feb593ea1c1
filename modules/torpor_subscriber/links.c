/*
 * SPDX-License-Identifier: MIT
 */

#include <string.h>

#include "torpor/coap/body.h"
#include "torpor/subscriber/links.h"

#define IDENTITY_AT (sizeof(TORPOR_DATA_PATH) - 1)
#define NAME_AT     (IDENTITY_AT + TORPOR_IDENTITY_HEX + 1)

static void _offer(torpor_links_t *links)
{
    const uint8_t *target = (const uint8_t *)links->target;
    uint8_t identity[TORPOR_IDENTITY_SIZE];

    if (links->len > NAME_AT && links->len < sizeof(links->target) &&
        memcmp(target, TORPOR_DATA_PATH, IDENTITY_AT) == 0 && target[NAME_AT - 1] == '/' &&
        torpor_identity_parse(identity,
                              (torpor_bytes_t){ target + IDENTITY_AT, TORPOR_IDENTITY_HEX }) &&
        torpor_name_valid((torpor_bytes_t){ target + NAME_AT, links->len - NAME_AT })) {
        links->target[links->len] = '\0';
        links->visit(links->context, identity, links->target + NAME_AT);
    }
}

void torpor_links_feed(torpor_links_t *links, torpor_bytes_t part)
{
    for (size_t i = 0; i < part.len; i++) {
        torpor_link_part_t kind = torpor_link_parse(&links->state, part.data[i]);

        if (kind == TORPOR_LINK_TARGET && links->len < sizeof(links->target)) {
            links->target[links->len++] = (char)part.data[i];
        }
        else if (kind == TORPOR_LINK_TARGET_END) {
            _offer(links);
            links->len = 0;
        }
    }
}
