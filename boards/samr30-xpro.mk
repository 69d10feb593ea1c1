# The last 32 KiB of 256 KiB
SLOT_AUX_LEN ?= 0x8000

TORPOR_SENSORS ?= saul_gpio

# This CPU's drivers block the modes that they cannot work in, and nothing else does.
TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt

# What a border router's 32 KiB of RAM hold
TORPOR_NODES ?= 8
