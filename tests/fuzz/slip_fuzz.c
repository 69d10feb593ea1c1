#include "support/check.h"
#include "torpor/linux/slip.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whatever came before, an encoded frame arrives whole. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    torpor_slip_reader_t reader = { 0 };
    uint8_t line[TORPOR_SLIP_ENCODED_MAX(TORPOR_SLIP_FRAME_MAX)];
    size_t len = size < TORPOR_SLIP_FRAME_MAX ? size : TORPOR_SLIP_FRAME_MAX;
    size_t encoded = torpor_slip_write(line, data, len);
    size_t got = 0;

    for (size_t i = 0; i < size; i++) {
        CHECK(torpor_slip_read(&reader, data[i]) <= TORPOR_SLIP_FRAME_MAX);
    }
    for (size_t i = 0; i < encoded; i++) {
        got = torpor_slip_read(&reader, line[i]);
    }
    CHECK_EQ(got, len);
    CHECK_BYTES(reader.frame, data, len);
    return 0;
}
