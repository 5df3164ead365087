BUILD := build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror

.DEFAULT_GOAL := all
include tools/dependencies.mk

SOURCE_FLAGS := -std=c11 -D_GNU_SOURCE -Icore -Ishim -Icli -Iinclude $(CJSON_FLAGS) $(ZLIB_FLAGS) $(LIBIBERTY_FLAGS)
# -fplt and -fcf-protection=none undo defaults of some distributions that thunk.S can't work with.
CODE_FLAGS := -fPIC -fplt -fvisibility=hidden -fcf-protection=none -fasynchronous-unwind-tables -fdata-sections -MMD -MP
LIBS := $(CJSON_LIBS) -Wl,--as-needed -ldl -lpthread

include tools/output.mk

# What a newcomer types first builds on every core.
CORES := $(shell nproc)
ifeq ($(MAKELEVEL)$(words $(MAKECMDGOALS))$(filter-out demo test test-extended test-all,$(MAKECMDGOALS)),01)
MAKEFLAGS += -j$(CORES)
endif

SHIM := $(BUILD)/libcudiag.so
COMMAND := $(BUILD)/cudiag
OBJECTS := $(patsubst %,$(BUILD)/objects/%.o,$(wildcard core/*/*.c core/causes/common/*.c shim/*/*.c shim/*/*.S)) $(CJSON_OBJECT) $(LIBIBERTY_OBJECT)
# All but intercept/, for the command and the unit tests, which must not be patched by the code that they link.
PARTS := $(BUILD)/libcudiag-parts.a

.PHONY: all demo clean
.DELETE_ON_ERROR:

all: $(SHIM) $(COMMAND)

# Hazard: the shim must never be unloaded, since other objects' slots point into it.
# --gc-sections leaves out what only the command uses, such as the causes' pages of the manual.
$(SHIM): $(OBJECTS)
	$(call step,LINK,$@)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,-soname,libcudiag.so,-z,nodelete,-z,now,-z,relro,-z,defs,--gc-sections -o $@ $^ $(LIBS)

$(PARTS): $(filter-out $(BUILD)/objects/shim/intercept/%,$(OBJECTS))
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
