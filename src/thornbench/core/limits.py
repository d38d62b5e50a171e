"""Sizes past which a request is refused at once. The manual's table of limits is made from these comments."""

DRAWS = 100_000  # Draws or questions
SEEDS = 2_000  # Seeds a draw
MODELS = 2_000_000  # Draws times seeds
NAMED_MODELS = 1_000  # Models in a study, or in `compare`
ROWS = 2_000_000  # Rows in a training set, or in one test set. A simulator's are not checked
PREDICTIONS = 100_000_000  # Seeds times the rows of the largest set, times the classes if there are over two
HIDDEN_UNITS = 4_096  # Hidden units of the built-in network, whose weights must also fit in memory
EPOCHS = 10_000  # Epochs
BOOK_DRAWS = 200  # Draws in a book, where each is a page
SWEEP_POINTS = 1_000  # Points in a sweep
RESAMPLES = 100_000  # Resamples of predictions, or in a screen
JOBS = 1_024  # Jobs at once
SCORES_OF_A_RUN = 100_000  # Scores from one run of an experiment

STUDY_BYTES = 1_000_000  # Bytes in a study file
STUDY_DEPTH = 20  # Levels of nesting in a study file
STUDY_VALUES = 100_000  # Values in a study file, with its aliases expanded

TABLE_BYTES = 4_000_000_000  # Bytes in a table or a scores file
TABLE_ROWS = 2_000_000  # Rows in a table or a scores file
ROW_BYTES = 4_000_000  # Bytes in one row of a text file
JSON_BYTES = 200_000_000  # Bytes in a JSON file or a notebook
TITLE_ROWS = 50  # Rows above a header. A header below that is not found
NUMBER = 1e30  # The size of a number in a table, as models work in 32 bits
SCORES = 5_000_000  # Scores in a scores file
SCORE_SERIES = 10_000  # Models times test sets in a scores file
PAIRS = 20_000  # Pairs of models tested at once. Past it, a study that trains compares each with the best alone
LEVELS = 500  # Levels of one category, or classes of an outcome
SITES = 200  # Sites under `each: true`
SPLIT_ROWS = 100_000_000  # Splits that `cv` gives, times rows
SUBGROUPS = 50  # Subgroups from one column
SUBGROUP_COLUMNS = 20  # Columns that make subgroups
ENCODED_CELLS = 500_000_000  # Rows of a draw times inputs after encoding

# Counts of rows from 1 to this are masked.
SMALL_COUNT = 10
