PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# The run that a name got last: folders are numbered, and none is ever reused.
NEWEST_SAMPLE_RUN = "$$(ls -dt save/train/sample-* | head -n 1)"

.PHONY: install quickstart test format

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

# With a data folder of its own, so that it never replaces the data that you have set up.
quickstart: install
	$(BIN)/bidaf ask "Who owns the kiln?" --context "The kiln behind the school is owned by Mira Varga."
	$(BIN)/python setup.py --config sample --data_dir data/sample
	$(BIN)/python train.py --name sample --config sample --data_dir data/sample
	$(BIN)/python test.py --name sample --split dev --data_dir data/sample --load_path $(NEWEST_SAMPLE_RUN)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
