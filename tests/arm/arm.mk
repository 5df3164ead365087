# The ABI, loader and simulated-driver tests for aarch64, under qemu-user. emulation.py lists what can't run there.
# ARM_PYTHON may name a Python for aarch64; the tests that need one are skipped without it.
ARM_BUILD := $(BUILD)/aarch64
ARM := aarch64-linux-gnu
# This processor has BTI and pointer authentication, the second with an algorithm that is quick to emulate.
QEMU_FLAGS ?= -cpu max,pauth-impdef=on
# A cross compiler finds these linkers only in a folder that -B names.
ARM_LINKERS := $(addprefix $(ARM_BUILD)/linkers/,ld.lld ld.mold)

.PHONY: arm test-arm

arm: $(DEPENDENCY_SOURCES) $(ARM_LINKERS)
	@tools/system-packages.sh arm
	$(MAKE) all simulated BUILD=$(ARM_BUILD) CJSON_DIR=$(CJSON_DIR) CC=$(ARM)-gcc AR=$(ARM)-ar \
	    LDFLAGS="-Wl,--wrap=find_helper_program tests/arm/no_helper_process.c"

$(ARM_LINKERS): | system-packages
	@mkdir -p $(@D)
	ln -sf "$$(command -v $(@F))" $@

test-arm: export TARGET_BUILD = $(ARM_BUILD)
test-arm: export TARGET_PYTHON = $(ARM_PYTHON)
test-arm: export RUNNER = qemu-aarch64 -L /usr/$(ARM) $(QEMU_FLAGS)
test-arm: wheels arm $(VENV)/extended
	CC="$(ARM)-gcc -B$(abspath $(ARM_BUILD))/linkers" CXX=$(ARM)-g++ $(VENV)/bin/pytest -q -p arm.emulation \
	    --no-fold-skipped $(or $(TESTS),tests/arm/check_aarch64.py tests/abi tests/loader tests/simulated \
	    tests/harm/test_libc_rules.py)
