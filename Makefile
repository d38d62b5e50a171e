export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: book data test lint bench simulations clean

book: .venv/.ready
	.venv/bin/jupyter-book build book/

# Other people's tables, for two chapters. To copy them in place of downloading: make data FROM=folder
data: .venv/.ready
	.venv/bin/python scripts/get_data.py $(if $(FROM),"$(FROM)")

test: .venv/.ready
	.venv/bin/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

bench: .venv/.ready
	.venv/bin/python -m pip install --quiet jax optax
	for name in engines widths overheads predictions_speed reading leaderboard notebooks scaling watching book; do .venv/bin/python benchmarks/$$name.py || exit; done

simulations: .venv/.ready
	for name in intervals designs splitters luck settling questions predictions_coverage winners planner; do .venv/bin/python benchmarks/$$name.py || exit; done

# Stored draws, in book/.thornbench, are kept.
clean:
	rm -rf _build book/draws

.venv/.ready: environment.yml pyproject.toml
	sh scripts/make-environment.sh
	touch $@
