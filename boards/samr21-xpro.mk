# The last 32 KiB of 256 KiB
SLOT_AUX_LEN ?= 0x8000

TORPOR_SENSORS ?= saul_gpio

# RIOT keeps ZTIMER_MSEC off this CPU's RTC, because reading it takes 180 µs. Naming the module
# overrides that.
TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
TORPOR_BOOT_BLOCKS ?= SAMD21_PM_STANDBY
TORPOR_SUPPLY ?= internal

# What a border router's 32 KiB of RAM hold
TORPOR_NODES ?= 8
