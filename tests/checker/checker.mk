# The argument checker against the real libraries.
JUDGE := $(BUILD)/tests/judge
CHECKER_SEED ?= $(shell date +%s)
CHECKER_COUNT ?= 30000
CHECKER_SECONDS ?= 60
CHECKER_VERDICTS ?= $(BUILD)/verdicts.jsonl.gz

.PHONY: test-gpu-checker

$(JUDGE): tests/checker/judge.c $(CORE)
	$(call step,BUILD,$@)
	$(LINK_PROGRAM)

test-programs: $(JUDGE)

# Needs a GPU, and cuBLAS and cuSOLVER in /usr/local/cuda/lib64 or where CHECKER_FLAGS=--libraries=FOLDER says.
test-gpu-checker: $(JUDGE)
	$(PYTHON) tests/checker/sweep.py --seed $(CHECKER_SEED) --count $(CHECKER_COUNT) --seconds $(CHECKER_SECONDS) \
	    --out $(CHECKER_VERDICTS) $(CHECKER_FLAGS)
	$(PYTHON) tests/checker/agreement.py $(JUDGE) $(CHECKER_VERDICTS)
