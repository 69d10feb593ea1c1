#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"
#include "torpor/base.h"

TEST(hex_digits_are_those_of_the_c_library)
{
    for (int c = -128; c < 256; c++) {
        char text[] = { (char)c, 0 };
        char *end;
        long value = strtol(text, &end, 16);
        CHECK_EQ(torpor_hex_digit(c), end == text ? -1 : value);
    }
}

TEST(every_byte_is_written_as_printf_does_and_read_back_in_place)
{
    for (unsigned i = 0; i < 256; i++) {
        uint8_t byte = (uint8_t)i;
        char text[3];
        char expected[3];
        snprintf(expected, sizeof(expected), "%02x", byte);
        torpor_hex_encode(text, &byte, 1);
        CHECK(strcmp(text, expected) == 0);
        CHECK_EQ(torpor_hex_decode(text, 1, torpor_text(text)), 1);
        CHECK_EQ((uint8_t)text[0], byte);
    }
}

TEST(odd_foreign_and_overlong_hex_is_refused)
{
    uint8_t out[2];

    CHECK_EQ(torpor_hex_decode(out, sizeof(out), torpor_text("")), 0);
    CHECK_EQ(torpor_hex_decode(out, sizeof(out), torpor_text("aBcDe")), -EINVAL);
    CHECK_EQ(torpor_hex_decode(out, sizeof(out), torpor_text("0x12")), -EINVAL);
    CHECK_EQ(torpor_hex_decode(out, sizeof(out), torpor_text("123456")), -ENOBUFS);
}

TEST(cutting_keeps_empty_parts_and_then_ends)
{
    static const char *const parts[] = { "", "one", "", "two", "" };
    torpor_bytes_t rest = torpor_text(" one  two ");

    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
        CHECK(rest.data != NULL);
        CHECK(torpor_bytes_equal(torpor_bytes_cut(&rest, ' '), parts[i], strlen(parts[i])));
    }
    CHECK(rest.data == NULL);
    CHECK_EQ(torpor_bytes_cut(&rest, ' ').len, 0);
}

TEST(a_deadline_survives_the_clocks_wrap)
{
    CHECK_EQ(torpor_time_left(UINT32_MAX - 1, 3), 5);
    CHECK_EQ(torpor_time_left(3, 3), 0);
    CHECK_EQ(torpor_time_left(3, UINT32_MAX), 0);
}

TEST(a_pause_doubles_up_to_its_limit_and_never_overflows)
{
    CHECK_EQ(torpor_backoff(0, 3, 13), 3);
    CHECK_EQ(torpor_backoff(6, 3, 13), 12);
    CHECK_EQ(torpor_backoff(7, 3, 13), 13);
    CHECK_EQ(torpor_backoff(0, 20, 13), 13);
    CHECK_EQ(torpor_backoff(UINT32_MAX - 1, 1, UINT32_MAX), UINT32_MAX);
}
