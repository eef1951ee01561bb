PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: chat test lint

chat: $(VENV)/.chat
	@$(BIN)/lemon chat $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra that is installed.
$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing lemon-agent[$*] in $(VENV). The first time takes a few minutes."
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
