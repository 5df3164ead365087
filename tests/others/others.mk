# Other people's tests, several times over, for the differences that come only now and then.
SOAK_ROUNDS ?= 10

.PHONY: soak-others
soak-others: $(SHIM) $(COMMAND) simulated $(VENV)/installed system-packages
	for round in $$(seq $(SOAK_ROUNDS)); do $(VENV)/bin/pytest -q tests/others || exit; done
