# Two filters on flash in RAM, for the instruction counter.

APPLICATION = bench_oscore_counted
include ../../../../torpor.mk

USEMODULE += gnrc_ipv6 torpor_edhoc torpor_edhoc_voucher torpor_flash
ENTRIES = open trust output input
LINKFLAGS += $(ENTRIES:%=-Wl,--undefined=bench_%)

include $(RIOTBASE)/Makefile.include
