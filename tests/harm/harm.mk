# The shim as tests/harm and tests/fuzz need it: sabotaged, and under each sanitiser. The product has no hook for them.
HARM := $(BUILD)/tests/harm
SANITISED := $(MAKE) CC=clang CJSON_DIR=$(CJSON_DIR) WARNINGS=-Werror=implicit-function-declaration
ADDRESS_FLAGS := -O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
    -fno-sanitize-coverage=stack-depth -fsanitize-ignorelist=tests/harm/unchecked.txt \
    -fsanitize-coverage-ignorelist=tests/harm/unguided.txt
THREAD_FLAGS := -O0 -gline-tables-only -fsanitize=thread -fsanitize-ignorelist=tests/harm/unchecked.txt
TEST_FLAGS = $(SOURCE_FLAGS) $(CFLAGS) $(WARNINGS) -fPIC

.PHONY: harm sanitised soak

extended-programs: harm
harm: $(SHIM) $(COMMAND) simulated $(HARM)/sabotage.so $(HARM)/sabotaged/libcudiag.so sanitised

# Every N of each sweep, more rounds of each race, and this long for each fuzzer.
SOAK_SECONDS ?= 300
soak: harm $(VENV)/installed
	SOAK=$(SOAK_SECONDS) $(VENV)/bin/pytest -q -n $(WORKERS) tests/harm tests/fuzz

sanitised: | system-packages $(DEPENDENCY_SOURCES)
	+$(SANITISED) BUILD=$(BUILD)/address CFLAGS="$(ADDRESS_FLAGS)" $(BUILD)/address/fenced/libcudiag.so fuzzers
	+$(SANITISED) BUILD=$(BUILD)/thread CFLAGS="$(THREAD_FLAGS)" $(BUILD)/thread/annotated/libcudiag.so

SABOTAGE := tests/harm/sabotage.c tests/harm/sabotage.h $(STACK)/settings.c

$(HARM)/sabotage.so: $(SABOTAGE)
	$(call step,BUILD,$@)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -shared -o $@ $(filter %.c,$^)

$(HARM)/sabotaged/libcudiag.so: $(SABOTAGE) tests/harm/sabotage_shim.c $(OBJECTS)
	$(call step,BUILD,$@)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -shared -Wl,-z,nodelete,-z,now,--wrap=arena_allocate,--wrap=mmap -o $@ $(filter-out %.h,$^) $(LIBS)

# The sanitiser's runtime is in the program, so these can't be linked with -z defs as the product is.
FENCES := tests/harm/fences.c -Wl,--wrap=arena_allocate,--wrap=arena_close

$(BUILD)/fenced/libcudiag.so: tests/harm/fences.c $(OBJECTS)
	$(call step,BUILD,$@)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -shared -Wl,-z,nodelete,-z,now -o $@ $(FENCES) $(OBJECTS) $(LIBS)

$(BUILD)/annotated/libcudiag.so: tests/harm/intended_races.c $(OBJECTS)
	$(call step,BUILD,$@)
	@mkdir -p $(@D)
	$(CC) $(TEST_FLAGS) -shared -Wl,-z,nodelete,-z,now,--wrap=history_join -o $@ $^ $(LIBS)

# Each tests/fuzz/fuzz_*.c is a program, which may call any part of the shim and of the command.
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzzers
fuzzers: $(FUZZERS)

$(BUILD)/libcudiag-command.a: $(COMMAND_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^
	objcopy --redefine-sym main=command_main $@

$(BUILD)/fuzz_%: tests/fuzz/fuzz_%.c tests/fuzz/frame.c tests/fuzz/frame.h tests/harm/fences.c \
    $(BUILD)/libcudiag-command.a $(SHIM_PARTS) $(CORE)
	$(CC) $(TEST_FLAGS) -fsanitize=fuzzer -o $@ $< tests/fuzz/frame.c $(FENCES) $(filter %.a,$^) $(LIBS) $(ZLIB_LIBS)
