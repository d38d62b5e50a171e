"""The commands, each with its options. They import the library late, so that `--help` is quick."""
