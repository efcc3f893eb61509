PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench docs clean

demo: $(VENV)/has-nbcli
	mkdir -p build
	$(BIN)/nbcli train sample_data/mail/train -m build/demo.nb
	$(BIN)/nbcli predict sample_data/mail/new -m build/demo.nb
	$(BIN)/nbcli explain sample_data/mail/new/prize.eml -m build/demo.nb
	$(BIN)/nbcli inspect -m build/demo.nb --label spam --top 10

test: $(VENV)/has-test
	$(BIN)/python -m pytest --quiet --numprocesses auto --dist loadgroup

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=folder ONLY="mail tables"
bench: $(VENV)/has-test
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

docs: $(VENV)/has-test
	$(BIN)/python -m tests.manual

clean:
	rm -rf $(VENV) build dist

$(VENV)/has-nbcli: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/has-%: $(VENV)/has-nbcli constraints.txt
	$(INSTALL) ".[$*]"
	touch $@
