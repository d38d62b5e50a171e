format: jb-book
root: index
chapters:
  - file: estimates
  - file: data
  - file: each
    sections:
      - glob: draws/*
  - file: provenance
