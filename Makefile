BUILD := build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror

.DEFAULT_GOAL := all
include tools/dependencies.mk

SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -Icore -Ishim -Icli -Iinclude $(CJSON_FLAGS) $(ZLIB_FLAGS) $(LIBIBERTY_FLAGS)
# -fplt and -fcf-protection=none undo defaults of some distributions that thunk.S can't work with.
CODE_FLAGS := -fPIC -fplt -fvisibility=hidden -fcf-protection=none -fasynchronous-unwind-tables \
    -ffunction-sections -fdata-sections -MMD -MP
LIBS := $(CJSON_LIBS) -Wl,--as-needed -ldl -lpthread

include tools/output.mk

# What a newcomer types first builds on every core.
CORES := $(shell nproc)
ifeq ($(MAKELEVEL)$(words $(MAKECMDGOALS))$(filter-out demo test test-extended test-all,$(MAKECMDGOALS)),01)
MAKEFLAGS += -j$(CORES)
endif

SHIM := $(BUILD)/libcudiag.so
COMMAND := $(BUILD)/cudiag
CORE := $(BUILD)/libcudiag-core.a
objects_of = $(patsubst %,$(BUILD)/objects/%.o,$(wildcard $(1)))
CORE_OBJECTS := $(call objects_of,core/*/*.c core/*/*/*.c) $(CJSON_OBJECT) $(LIBIBERTY_OBJECT)
SHIM_OBJECTS := $(call objects_of,shim/*/*.c shim/*/*.S)
OBJECTS := $(CORE_OBJECTS) $(SHIM_OBJECTS)
# Every program under the preload runs these as it starts. Linked side by side, they take fewer page faults.
STARTING_OBJECTS := $(call objects_of,core/base/text.c core/cuda/libraries.c core/host/environment.c shim/support/*.c \
    shim/track/history.c shim/track/own_thread.c shim/track/objects.c shim/track/autograd.c shim/track/gil.c \
    shim/intercept/*.c core/base/system.c core/cuda/api.c)

.PHONY: all demo clean
.DELETE_ON_ERROR:

all: $(SHIM) $(COMMAND)

# Hazard: the shim must never be unloaded, since other objects' slots point into it.
# --gc-sections leaves out what only the command uses, such as the causes' pages and the report's records.
$(SHIM): $(STARTING_OBJECTS) $(OBJECTS)
	$(call step,LINK,$@)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,libcudiag.so,-z,nodelete,-z,now,-z,relro,-z,defs,--gc-sections -o $@ $^ $(LIBS)

$(BUILD)/objects/shim/inspector/sources.S.o: $(wildcard shim/inspector/*.py)

$(CORE): $(CORE_OBJECTS)
$(BUILD)/%.a:
	$(call step,ARCHIVE,$@)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/objects/%.o: % | $(DEPENDENCY_SOURCES)
	@mkdir -p $(@D)
	$(call step,COMPILE,$<)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(CODE_FLAGS) $(WARNINGS) -c -o $@ $<

demo: $(SHIM) simulated
	@CC="$(CC)" examples/demo.sh $(BUILD)

clean:
	rm -rf $(BUILD)

# In this order, since prerequisites name variables of the makefiles before them.
include cli/cli.mk tools/tools.mk tools/pythons.mk tests/simulated/stack.mk tests/tests.mk
include tests/checker/checker.mk tests/harm/harm.mk tests/others/others.mk tests/arm/arm.mk
include bench/bench.mk packaging/packaging.mk
-include $(OBJECTS:.o=.d)
