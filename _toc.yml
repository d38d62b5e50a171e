format: jb-book
root: index
parts:
  - caption: The story
    chapters:
      - file: bench
      - file: one-draw
      - file: first-day
      - file: more-draws
      - file: two-readings
      - file: habit
  - caption: The long run
    chapters:
      - file: long-run
      - file: origin
      - file: breaking-it
      - file: how-many
      - file: your-turn
  - caption: Outside Thornbury
    chapters:
      - file: bert
      - file: leaderboard
  - caption: Use it
    chapters:
      - file: your-finding
      - file: your-table
      - file: manual
        sections:
          - file: manual/install
          - file: manual/compare
          - file: manual/predictions
          - file: manual/tables
          - file: manual/experiments
          - file: manual/scores
          - file: manual/results
          - file: manual/publish
          - file: manual/scale
          - file: manual/concepts
          - file: manual/methods
          - file: manual/simulations
          - file: manual/keys
          - file: manual/commands
          - file: manual/changelog
      - file: api
  - caption: The record
    chapters:
      - file: each
        sections:
          - glob: draws/*
      - file: provenance
