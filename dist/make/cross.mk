# make test-cross ARCH=arm64|armhf: runs tests/core under qemu-user, with UBSan.

.PHONY: test-cross

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf

ifneq (,$(filter test-cross,$(MAKECMDGOALS)))
TRIPLET := $(or $(TRIPLET_$(ARCH)),$(error ARCH is `$(ARCH)`: use `arm64` or `armhf`))
CROSS := build/cross/$(ARCH)
SYSROOT := $(abspath $(CROSS)/sysroot)
CROSS_TESTS := $(basename $(filter tests/core/%,$(TEST_MAINS)))

CROSS_FLAGS = -O2 -g -Werror -fsanitize=undefined -fno-sanitize-recover=all -static-libubsan \
              --sysroot=$(SYSROOT)
$(eval $(call variant,$(CROSS),CROSS_FLAGS))

$(CROSS)/%: override CC := $(TRIPLET)-gcc
$(CROSS)/%: override AR := $(TRIPLET)-ar
$(patsubst %.c,$(CROSS)/obj/%.o,$(wildcard modules/*/*.c modules/*/mbedtls/*.c) $(LINUX_SOURCES) \
                                $(TEST_SOURCES)): | $(CROSS)/sysroot.ok

build/setup/cross-$(ARCH): dist/cross/$(ARCH)/packages.txt

$(CROSS)/sysroot.ok: $(call needs,dist/linux) | build/setup/cross-$(ARCH)
	dist/cross/sysroot.sh $(ARCH) $(SYSROOT) $$(grep -h '^lib' $^)
	@touch $@

# The tests start these in place of the programs.
$(CROSS)/emulated/%: $(CROSS)/%
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexec qemu-%s -L "%s" "%s" "$$@"\n' \
	  $(firstword $(subst -, ,$(TRIPLET))) '$(SYSROOT)' '$(abspath $<)' > $@
	@chmod +x $@

# The broken variants of the store are compiled for the host, and test only the test.
test-cross: $(addprefix $(CROSS)/emulated/,$(CROSS_TESTS) $(PROGRAMS:%=bin/%)) build/bin/torpor \
            build/setup/test
	RIOTBASE= TORPOR_TEST_BUILD=$(CROSS)/emulated $(VENV)/bin/pytest $(PYTEST_FLAGS) \
	  --timeout 1800 -m 'not riot' -k 'not broken_variant' $(or $(TESTS),tests/core)
endif
