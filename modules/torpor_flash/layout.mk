# Where the store lies, for the linker and for `torpor image`.

_torpor_option = $(lastword $2 $(patsubst -DCONFIG_TORPOR_$1=%,%,$(filter -DCONFIG_TORPOR_$1=%,$(CFLAGS))))

_TORPOR_STORE_SKIP := $(call _torpor_option,STORE_OFFSET,0)
_TORPOR_STORE_SIZE := $(call _torpor_sum,\
  $(call _torpor_option,STORE_SIZE,$(_TORPOR_STORE_LEN)-$(_TORPOR_STORE_SKIP)))
_TORPOR_STORE_START := $(call _torpor_sum,\
  $(if $(_TORPOR_IN_EEPROM),0,$(SLOT_AUX_OFFSET)) + $(_TORPOR_STORE_SKIP))
_TORPOR_STORE_END := $(call _torpor_sum,$(_TORPOR_STORE_START) + $(_TORPOR_STORE_SIZE) + \
  $(if $(filter torpor_sensor_backlog,$(USEMODULE)),$(call _torpor_option,SENSOR_BACKLOG_SIZE,0),0))

ifeq (,$(_TORPOR_IN_EEPROM))
  _TORPOR_RESERVE_END := $(call _torpor_sum,$(SLOT_AUX_OFFSET) + $(SLOT_AUX_LEN))
  _TORPOR_BOOT_CONFIGURATION := $(if $(filter cc2538%53,$(CPU_MODEL)),0x7f800,0xffffffff)
  LINKFLAGS += $(addprefix $(LINKFLAGPREFIX)--defsym=_torpor_,\
    store_start=$(_TORPOR_STORE_START) store_end=$(_TORPOR_STORE_END) \
    reserve_end=$(_TORPOR_RESERVE_END) boot_configuration=$(_TORPOR_BOOT_CONFIGURATION))
  ifneq (,$(filter cortexm_common riscv_common,$(USEMODULE)))
    LINKFLAGS += $(_TORPOR_FLASH_DIR)/overlap.ld
  endif
  # The flash driver checks what the overlay says of it.
  ifdef TORPOR_FLASH_PAGE
    CFLAGS += -DTORPOR_FLASH_PAGE=$(TORPOR_FLASH_PAGE) -DTORPOR_FLASH_UNIT=$(TORPOR_FLASH_UNIT)
  endif
endif

.PHONY: info-store
info-store:
	$(if $(TORPOR_FLASH_PAGE),,$(error Set TORPOR_FLASH_PAGE and TORPOR_FLASH_UNIT for $(BOARD)))
	@printf '{"memory": "%s", "address": %d, "size": %d, "page": %d, "unit": %d, "algorithm": "%s"}\n' \
	  $(if $(_TORPOR_IN_EEPROM),eeprom 0,flash $$(($(ROM_START_ADDR) + $(_TORPOR_STORE_START)))) \
	  $(_TORPOR_STORE_SIZE) $(TORPOR_FLASH_PAGE) $(TORPOR_FLASH_UNIT) \
	  $(if $(filter torpor_sign_ed25519,$(USEMODULE)),ed25519,es256)
