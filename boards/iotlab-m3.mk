# The last 64 KiB of 512 KiB
SLOT_AUX_LEN ?= 0x10000

TORPOR_SENSORS ?= lps331ap

# RIOT's driver does not route the RTC's alarm through EXTI, so it could not end Stop mode.
TORPOR_WAKE_SOURCE ?= ztimer_periph_rtt
TORPOR_WATCHDOG_NEEDS_FEEDING := 1
