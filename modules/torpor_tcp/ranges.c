/*
 * SPDX-License-Identifier: MIT
 */

/* Sets of sequence numbers: data that came early, and data that the peer says came early. */

#include "internal.h"

/* Makes the entries from `first` up to `last` take `count` places. It copies twice, since memmove
 * would add 176 bytes to most firmware. */
static void splice(torpor_tcp_ranges_t *ranges, size_t first, size_t last, size_t count)
{
    const torpor_tcp_ranges_t old = *ranges;

    memcpy(ranges->at + first + count, old.at + last, (old.count - last) * sizeof(old.at[0]));
    ranges->count = (uint8_t)(ranges->count - (last - first) + count);
}

bool torpor_tcp_ranges_add(torpor_tcp_ranges_t *ranges, uint32_t start, uint32_t end)
{
    size_t first = 0;
    while (first < ranges->count && before(ranges->at[first].end, start)) {
        first++;
    }
    size_t last = first;
    for (; last < ranges->count && !before(end, ranges->at[last].start); last++) {
        const torpor_tcp_range_t *touching = &ranges->at[last];
        bool starts_within = !before(start, touching->start);
        bool ends_within = !before(touching->end, end);
        if (starts_within && ends_within) {
            return false;
        }
        start = starts_within ? touching->start : start;
        end = ends_within ? touching->end : end;
    }
    if (first == last && ranges->count == sizeof(ranges->at) / sizeof(ranges->at[0])) {
        return false;
    }
    splice(ranges, first, last, 1);
    ranges->at[first] = (torpor_tcp_range_t){ start, end };
    return true;
}

uint32_t torpor_tcp_ranges_take(torpor_tcp_ranges_t *ranges, uint32_t seq)
{
    size_t reached = 0;
    for (; reached < ranges->count && !before(seq, ranges->at[reached].start); reached++) {
        if (before(seq, ranges->at[reached].end)) {
            seq = ranges->at[reached].end;
        }
    }
    splice(ranges, 0, reached, 0);
    return seq;
}

uint32_t torpor_tcp_ranges_gap(const torpor_tcp_ranges_t *ranges, uint32_t *seq)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (before(*seq, ranges->at[i].start)) {
            return ranges->at[i].start - *seq;
        }
        if (before(*seq, ranges->at[i].end)) {
            *seq = ranges->at[i].end;
        }
    }
    return 0;
}
