ROUTE := riot/route_$(if $(filter torpor_onehop,$(USEMODULE)),onehop,gnrc).c

SRC := $(wildcard *.c) riot/node.c riot/schedule.c
SRC += $(if $(filter torpor_sensor_link torpor_sensor_offline,$(USEMODULE)),,riot/guard.c riot/network.c $(ROUTE))
SRC += $(if $(filter $(addprefix torpor_sensor_,link offline transport),$(USEMODULE)),,riot/udp.c)
SRC += $(if $(filter torpor_sensor_link,$(USEMODULE)),,$(if $(filter at86rf2xx,$(USEMODULE)),riot/sending.c))
SRC += $(if $(filter torpor_sensor_events,$(USEMODULE)),riot/mailbox.c)
SRC += $(if $(filter torpor_sensor_queue,$(USEMODULE)),riot/queue.c)
SRC += $(if $(filter torpor_sensor_sock,$(USEMODULE)),riot/sock.c)
SRC += $(if $(filter torpor_sensor_saul,$(USEMODULE)),riot/saul.c)
SRC += $(if $(filter shell_cmd_torpor_sensor,$(USEMODULE)),riot/shell.c)
SRC += $(if $(filter shell_cmd_torpor_sensor torpor_sensor_provision,$(USEMODULE)),riot/settings.c)
SRC += $(if $(filter torpor_sensor_provision,$(USEMODULE)),riot/console.c riot/first_boot.c)

# The core drops calls to absent modules by constant folding, which native's -Og does not do.
ifneq (,$(filter -O0 -Og,$(CFLAGS)))
  CFLAGS += -Os
endif

include $(RIOTBASE)/Makefile.base
