# Makes `make flash` keep the store, or stop. TORPOR_MAY_ERASE=1 gives RIOT's own command back.

_torpor_refuse = @echo 'Not flashed: $1. TORPOR_MAY_ERASE=1 flashes anyway, and may erase the' \
                       'store with the identity in it.' >&2; false

ifeq (1,$(TORPOR_MAY_ERASE))

else ifeq (nrf52 jlink,$(CPU) $(PROGRAMMER))
  flash-recipe = $(call _torpor_refuse,J-Link erases a locked nRF52 without asking; use PROGRAMMER=openocd)

else ifeq (bossa,$(PROGRAMMER))
  flash-recipe = $(call _torpor_refuse,bossac erases all that follows the boot loader; use a debugger)

else ifneq (,$(and $(filter nrf52,$(CPU)),$(filter openocd pyocd,$(PROGRAMMER))))
  # Makefile.dep has taken OpenOCD's chip erase away.
  define flash-recipe
    $(call check_cmd,$(FLASHER),Flash program)
    PYOCD_FLASH="$${PYOCD_CMD:-pyocd} flash --erase sector -O auto_unlock=false" \
      $(FLASHER) $(FFLAGS) || { echo 'A newer nRF52 locks itself when power is cycled, and only a' \
      'chip erase unlocks it. If that is the cause, update it over the air, or give up its identity' \
      'with TORPOR_MAY_ERASE=1 PROGRAMMER=openocd.' >&2; false; }
  endef

else ifeq (cc2538,$(CPU))
  _torpor_flash_part = $(foreach FLASHFILE,$(BINDIR)/$1,$(foreach IMAGE_OFFSET,$2,\
                         IMAGE_OFFSET=$2 $(FLASHER) $(FFLAGS)))
  _TORPOR_LAST_PAGE := $(call _torpor_sum,$(if $(filter cc2538%53,$(CPU_MODEL)),0x80000,$(FLASHSIZE)) - 2048)
  ifeq (,$(filter riotboot,$(FEATURES_USED)))
    # The image runs from the firmware, over the store, to the boot configuration in the last page.
    FLASHFILE = $(BINFILE)
    define flash-recipe
      $(call check_cmd,$(FLASHER),Flash program)
      $(Q)head -c $$(($(SLOT_AUX_OFFSET))) $(FLASHFILE) > $(BINDIR)/before-store.bin
      $(Q)tail -c 2048 $(FLASHFILE) > $(BINDIR)/last-page.bin
      $(call _torpor_flash_part,before-store.bin,0)
      $(call _torpor_flash_part,last-page.bin,$(_TORPOR_LAST_PAGE))
    endef
  else ifneq (,$(filter cc2538%53,$(CPU_MODEL)))
    # This image ends before the store, and has no boot configuration.
    flash flash-only: flash-recipe = $(_torpor_flash_with_riotboot)
    define _torpor_flash_with_riotboot
      $(default-flash-recipe)
      $(Q)$(CC) $(CFLAGS) -fno-lto $(INCLUDES) -c $(_TORPOR_FLASH_DIR)/cc2538/last_page.c -o $(BINDIR)/last-page.o
      $(Q)$(OBJCOPY) -O binary -j .page $(BINDIR)/last-page.o $(BINDIR)/last-page.bin
      $(call _torpor_flash_part,last-page.bin,$(_TORPOR_LAST_PAGE))
    endef
  endif

else ifneq (,$(and $(_TORPOR_IN_EEPROM),$(filter avrdude,$(PROGRAMMER))))
  # A boot loader leaves the EEPROM alone. A chip erase does so only with the fuse EESAVE.
  ifeq (,$(filter arduino wiring,$(AVRDUDE_PROGRAMMER))$(filter -D,$(FFLAGS)))
    define flash-recipe
      $(call check_cmd,$(FLASHER),Flash program)
      $(_TORPOR_FLASH_DIR)/keep-eeprom.sh $(FLASHER) -c $(AVRDUDE_PROGRAMMER) $(AVRDUDE_PROGRAMMER_FLAGS)
      $(PROGRAMMER_FLASH)
    endef
  endif
endif
