# The cores are many small functions in many files. Modules that add $(TORPOR_LTO) to LTOFLAGS are
# optimised together at link time, and the rest of the firmware stays as it is.
#
# Keep weak functions in SRC_NOLTO: GCC would inline them, and ignore the application's own.
ifeq (gnu cortex-m,$(TOOLCHAIN) $(findstring cortex-m,$(CPU_CORE)))
  export TORPOR_LTO ?= -flto
  # Without these, the linker cannot drop unused functions from the result.
  LINKFLAGS += -ffunction-sections -fdata-sections
endif
