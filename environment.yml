name: thornbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - hatchling
  - editables
  # The library
  - numpy>=2
  - scipy>=1.14 # the library needs 1.13, and the tests 1.14
  - pandas>=2.2.2
  - pyarrow>=17
  - python-calamine>=0.3
  - pytorch-cpu>=2.4
  - numba>=0.61
  - scikit-learn>=1.6
  - pydantic>=2.10
  - ruamel.yaml>=0.17.21
  - joblib>=1.4
  - cloudpickle
  - psutil
  - lazy_loader>=0.4
  - threadpoolctl
  - tqdm>=4.66
  - matplotlib-base>=3.9
  - seaborn>=0.13
  # The book, pinned as in constraints.txt. Jupyter Book 2 is a different program.
  - docutils==0.21.2
  - jupyter-book==1.0.4.post1
  - jupyter-cache==1.0.1
  - myst-nb==1.4.0
  - myst-parser==3.0.1
  - papermill==2.7.0
  - pydata-sphinx-theme==0.16.1
  - sphinx==7.4.7
  - sphinx-book-theme==1.2.0
  - sphinx-design==0.7.0
  - sphinx-external-toc==1.0.1
  - jinja2
  - ipykernel>=6.29
  - filelock
  - pooch
  # Clusters
  - distributed
  # Checks
  - pytest
  - pytest-xdist>=3.8
  - hypothesis
  - beautifulsoup4
  - openpyxl
  - skorch
  - ruff
  - mypy
  - actionlint
  # Not on conda-forge
  - pip:
      - sphinx-mathjax-offline
