SRC := sensor.c riot/hook.c riot/random.c
ifneq (,$(filter torpor_dtls_sensor_aes,$(USEMODULE)))
  SRC += riot/aes.c
endif
ifneq (,$(filter torpor_dtls_sensor_store,$(USEMODULE)))
  SRC += riot/store.c
endif
ifneq (,$(filter torpor_dtls_sensor_terms,$(USEMODULE)))
  SRC += rights.c riot/terms.c
endif
ifneq (,$(filter shell_cmd_torpor_dtls_sensor,$(USEMODULE)))
  SRC += riot/shell.c
endif

include $(RIOTBASE)/Makefile.base
