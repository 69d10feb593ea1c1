# make fuzz [FUZZ=name] [FUZZ_SECONDS=n]: runs tests/fuzz/<name>_fuzz.c or .py under libFuzzer,
# starting from what tests/fuzz/<name>_seeds.py makes. Findings are left in build/fuzz/<name>/.

.PHONY: fuzz

FUZZ_SOURCES := $(wildcard tests/fuzz/*_fuzz.c)
FUZZ ?= $(FUZZ_SOURCES:tests/fuzz/%_fuzz.c=%) capture
FUZZ_SECONDS ?= 600

FUZZ_FLAGS = $(SANITIZE) -fsanitize=fuzzer-no-link
$(eval $(call variant,build/fuzz,FUZZ_FLAGS))
-include $(FUZZ_SOURCES:%.c=build/fuzz/obj/%.d)

build/fuzz/%: CC := clang
build/fuzz/%: WARNINGS := -std=c11
build/fuzz/tests/%: LDFLAGS += -fsanitize=fuzzer
$(patsubst %.c,build/fuzz/obj/%.o,$(CORE_SOURCES) $(LINUX_SOURCES) $(TEST_SOURCES) $(FUZZ_SOURCES)): \
  | build/setup/fuzz

build/setup/fuzz: $(call needs,tests/fuzz) | build/setup/test

fuzz: $(FUZZ:%=fuzz-%)

build/fuzz/tests/fuzz/read_rules_fuzz: \
  $(addprefix build/fuzz/obj/dist/linux/torpor-broker/,allow_list.o read_rules.o text.o)

build/fuzz/tests/fuzz/capture_fuzz: | build/setup/fuzz
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nPYTHONPATH=dist/python exec "%s" tests/fuzz/capture_fuzz.py -close_fd_mask=1 "$$@"\n' \
	  '$(VENV)/bin/python' > $@
	@chmod +x $@

fuzz-%: build/fuzz/tests/fuzz/%_fuzz test-programs
	@PYTHONPATH=tests:dist/python $(VENV)/bin/python tests/fuzz/corpus.py $* build/fuzz/$*/corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=25 -artifact_prefix=build/fuzz/$*/ \
	  build/fuzz/$*/corpus > build/fuzz/$*/log 2>&1 || { tail -n 60 build/fuzz/$*/log; exit 1; }
	@echo "$*: $$(tail -n 1 build/fuzz/$*/log)"
