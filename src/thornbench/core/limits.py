"""Sizes past which a request is refused at once. docs/limits.md states each of them."""

DRAWS = 100_000
SEEDS = 2_000
MODELS = 2_000_000  # draws x seeds
ROWS = 2_000_000  # in the training set, or in one test set
PREDICTIONS = 100_000_000  # seeds x patients of one draw
HIDDEN_UNITS = 4_096
EPOCHS = 10_000
BOOK_DRAWS = 200  # each is a page
SWEEP_POINTS = 1_000

STUDY_BYTES = 1_000_000
STUDY_DEPTH = 20
STUDY_VALUES = 100_000  # counted after YAML aliases are expanded

TABLE_BYTES = 4_000_000_000
TABLE_ROWS = 2_000_000
ROW_BYTES = 4_000_000  # of one row of a text file
JSON_BYTES = 200_000_000
TITLE_ROWS = 50  # above the header
SCORES = 5_000_000  # in the long table made from a score file
SCORE_SERIES = 10_000  # its models x test sets
PAIRS = 20_000  # of its models, over all test sets
LEVELS = 500  # of one categorical feature, or classes of an outcome
SITES = 200  # test sets from shift.each
ENCODED_CELLS = 500_000_000  # rows x inputs after encoding

SMALL_COUNT = 10  # counts of rows from 1 to this are masked
