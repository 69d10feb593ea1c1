# Compiles the cores and the Linux adapters twice: optimised into build/, and with ASan and UBSan
# into build/san/ for the tests.

PROGRAMS := $(notdir $(wildcard dist/linux/torpor-*))
CORE_SOURCES := $(wildcard modules/*/*.c)
LINUX_SOURCES := $(wildcard dist/linux/*/*.c)
# `make POSTGRESQL=no` builds without libpq.
POSTGRESQL_LINKS := dist/linux/postgres/link.c dist/linux/postgres/link_absent.c
POSTGRESQL_LINK := $(word $(if $(filter no,$(POSTGRESQL)),2,1),$(POSTGRESQL_LINKS))
ADAPTER_SOURCES := $(filter-out dist/linux/torpor-% $(POSTGRESQL_LINKS),$(LINUX_SOURCES)) \
                   $(POSTGRESQL_LINK)

# Test files with these names are programs; the others form a library that the programs share.
TEST_SOURCES := $(wildcard tests/support/*.c tests/core/*/*.c tests/system/*/*.c tests/bench/*/*.c)
TEST_MAINS := $(foreach file,$(TEST_SOURCES),\
                $(if $(filter test_% %_driver.c,$(notdir $(file))),$(file)))
BENCH_MAINS := $(filter %_bench.c,$(TEST_SOURCES))
TEST_LIBRARY_SOURCES := $(filter-out $(TEST_MAINS) $(BENCH_MAINS),$(TEST_SOURCES))

CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
WARNINGS := -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Wvla -Wstrict-prototypes \
            -Wmissing-prototypes -Wformat=2
# A newer compiler's new warning must not stop a user's build; the tests' build always stops.
WERROR ?=
INCLUDES := $(addprefix -I,$(wildcard modules/*/include) dist/linux/include tests)
# Without this, stat() fails on 32-bit systems for large files and inode numbers.
DEFINES := -D_FILE_OFFSET_BITS=64
LIBRARIES := -Wl,--as-needed -lsodium -lmbedtls -lmbedx509 -lmbedcrypto -lm

.PHONY: always

# $(1): output folder, $(2): name of the variable that holds its compiler flags
define variant
VARIANTS += $(1)

$(1)/obj/%.o: %.c $(wildcard dist/linux/*/build.mk) | build/setup/build
	@mkdir -p $$(@D)
	@echo "CC $$@"
	@$$(CC) $$(WARNINGS) $$($(2)) $$(CPPFLAGS) $$(INCLUDES) $$(DEFINES) -MMD -MP -c -o $$@ $$<

# The cores get no POSIX declarations, so that I/O in a core does not compile.
$(1)/obj/dist/%.o $(1)/obj/tests/%.o: DEFINES += -D_GNU_SOURCE

# A new choice of POSTGRESQL must renew the library, even if the object is there from before.
$(1)/chose-$(notdir $(POSTGRESQL_LINK)):
	@mkdir -p $$(@D) && rm -f $(1)/chose-* && touch $$@
$(1)/obj/$(POSTGRESQL_LINK:.c=.o): $(1)/chose-$(notdir $(POSTGRESQL_LINK)) \
  $(if $(wildcard $(1)/chose-$(notdir $(POSTGRESQL_LINK))),,always)

$(1)/libtorpor.a: $(patsubst %.c,$(1)/obj/%.o,$(CORE_SOURCES) $(ADAPTER_SOURCES))
$(1)/libtest.a: $(TEST_LIBRARY_SOURCES:%.c=$(1)/obj/%.o)
$(1)/libtorpor.a $(1)/libtest.a:
	@rm -f $$@
	@$$(AR) qcs $$@ $$^

$(foreach program,$(PROGRAMS),$(eval $(1)/bin/$(program): \
  $(patsubst %.c,$(1)/obj/%.o,$(filter dist/linux/$(program)/%,$(LINUX_SOURCES)))))
$(PROGRAMS:%=$(1)/bin/%): $(1)/libtorpor.a
	@mkdir -p $$(@D)
	@echo "LD $$@"
	@$$(CC) $$($(2)) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) $$(filter %.a,$$^) $$(LIBRARIES)

$(1)/tests/%: $(1)/obj/tests/%.o $(1)/libtest.a $(1)/libtorpor.a
	@mkdir -p $$(@D)
	@echo "LD $$@"
	@$$(CC) $$($(2)) $$(LDFLAGS) -o $$@ $$(filter %.o,$$^) $$(filter %.a,$$^) $$(LIBRARIES)

-include $(patsubst %.c,$(1)/obj/%.d,$(CORE_SOURCES) $(LINUX_SOURCES) $(TEST_SOURCES))
endef

RELEASE_FLAGS = $(CFLAGS) $(WERROR)
SANITIZE_FLAGS = $(SANITIZE) -Werror
$(eval $(call variant,build,RELEASE_FLAGS))
$(eval $(call variant,build/san,SANITIZE_FLAGS))
