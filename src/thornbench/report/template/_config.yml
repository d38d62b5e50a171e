# The title and every parameter are in book/study.yml.
only_build_toc_files: true

execute:
  execute_notebooks: cache # emptied whenever the results change
  exclude_patterns: ["draws/*"] # papermill has run these already
  timeout: -1
  stderr_output: remove # progress bars, and warnings that name local paths

parse:
  # Braces and dollar signs stay text in chapters. Add dollarmath for $mathematics$.
  myst_enable_extensions: [colon_fence, deflist]

html:
  extra_footer: Made with thornbench. Every result is computed by the build and carries its count.

latex:
  use_jupyterbook_latex: false

sphinx:
  extra_extensions: [thornbench.report]
  config:
    default_role: code
    autodoc_typehints: none
