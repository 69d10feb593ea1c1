/* The hooks of cortex.py. They are C because a hook in Python is a hundred times slower. */

#include <stdint.h>

#define FIRST_WIDE_OPCODE 0xe800 /* a halfword from here up starts a 32-bit Thumb instruction */
#define FNV_PRIME         0x100000001b3
#define UC_MEM_WRITE      17

typedef struct {
    uint64_t instructions;
    uint64_t path;
    uint64_t base;
    const uint16_t *code;
    uint64_t *by_block; /* instructions, by the halfword at which their block starts */
} tally_t;

void cortex_hook(void *engine, uint64_t address, uint32_t size, tally_t *tally);

void cortex_hook(void *engine, uint64_t address, uint32_t size, tally_t *tally)
{
    (void)engine;
    uint64_t first = (address - tally->base) / 2;
    uint64_t count = 0;
    for (uint64_t i = first; i < first + size / 2; count++) {
        i += tally->code[i] >= FIRST_WIDE_OPCODE ? 2 : 1;
    }
    tally->instructions += count;
    tally->by_block[first] += count;
    tally->path = (tally->path ^ address) * FNV_PRIME;
}

typedef struct {
    uint64_t count;
    uint64_t room;
    uint64_t *events;
} trace_t;

void cortex_trace_instruction(void *engine, uint64_t address, uint32_t size, trace_t *trace);
void cortex_trace_access(void *engine, int type, uint64_t address, int size, int64_t value,
                         trace_t *trace);

static void record(trace_t *trace, uint64_t kind, uint64_t address)
{
    if (trace->count < trace->room) {
        trace->events[trace->count] = kind << 32 | address;
    }
    trace->count++;
}

void cortex_trace_instruction(void *engine, uint64_t address, uint32_t size, trace_t *trace)
{
    (void)engine;
    (void)size;
    record(trace, 0, address);
}

void cortex_trace_access(void *engine, int type, uint64_t address, int size, int64_t value,
                         trace_t *trace)
{
    (void)engine;
    (void)value;
    record(trace, size + (type == UC_MEM_WRITE ? 8 : 0), address);
}
