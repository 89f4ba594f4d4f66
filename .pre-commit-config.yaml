# The hooks use the tools of the active environment: pip install -e ".[test,lint,docs]"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: system
        types_or: [python, pyi]
      - id: cython-lint
        name: cython-lint
        entry: cython-lint
        language: system
        files: \.(pyx|pxd)$
      - id: mypy
        name: mypy
        entry: mypy src
        language: system
        files: ^src/
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: lint-imports
        language: system
        files: ^src/
        pass_filenames: false
      - id: docstrings
        name: public docstrings
        entry: python .ci/docstrings.py
        language: system
        files: ^src/
        pass_filenames: false
