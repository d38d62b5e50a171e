# After creating this environment, install thornbench into it: pip install PATH_OR_GIT_URL
name: my-study
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu
