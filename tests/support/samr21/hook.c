/* The block hook of core.py: counts cycles, follows the stack pointer, stops for interrupts. */

#include <stdint.h>

#define FIRST_WIDE_OPCODE 0xe800 /* a halfword from here up starts a 32-bit Thumb instruction */
#define BRANCH_TO_ITSELF  0xe7fe

typedef struct {
    uint64_t now;
    uint64_t deadline;
    int (*read_register)(void *engine, int number, uint32_t *value);
    int (*stop)(void *engine);
    const uint16_t *code;
    uint64_t *by_block; /* instructions, by the halfword at which their block starts */
    int32_t sp_register;
    int32_t primask_register;
    uint32_t interrupt_waits;
    uint32_t halted;
    uint32_t stopped_at;
    uint32_t lowest_sp;
} pace_t;

void samr21_hook(void *engine, uint64_t address, uint32_t size, pace_t *pace);

static uint32_t _register(void *engine, const pace_t *pace, int number)
{
    uint32_t value = 0;

    pace->read_register(engine, number, &value);
    return value;
}

/* The bytes that PUSH or SUB SP takes. A function of one block returns them before the next hook. */
static uint32_t _stack_taken(uint16_t opcode)
{
    if ((opcode & 0xfe00) == 0xb400) {
        return 4 * __builtin_popcount(opcode & 0x1ff);
    }
    return (opcode & 0xff80) == 0xb080 ? 4 * (opcode & 0x7f) : 0;
}

void samr21_hook(void *engine, uint64_t address, uint32_t size, pace_t *pace)
{
    if (pace->halted || pace->now >= pace->deadline ||
        (pace->interrupt_waits && !_register(engine, pace, pace->primask_register))) {
        pace->stopped_at = address;
        pace->stop(engine);
        return;
    }
    uint32_t sp = _register(engine, pace, pace->sp_register);
    for (uint64_t i = address / 2; i < (address + size) / 2; pace->now++) {
        pace->by_block[address / 2]++;
        sp -= _stack_taken(pace->code[i]);
        i += pace->code[i] >= FIRST_WIDE_OPCODE ? 2 : 1;
    }
    if (pace->code[address / 2] == BRANCH_TO_ITSELF) {
        pace->now = pace->deadline;
    }
    if (sp < pace->lowest_sp) {
        pace->lowest_sp = sp;
    }
}
