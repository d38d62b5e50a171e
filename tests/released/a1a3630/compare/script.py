import numpy as np

import thornbench as tb


class Threshold:
    """It has no package's version in its state, so its fingerprint is the same on every install."""

    def __init__(self, column: int):
        self.column = column

    def fit(self, inputs, outcomes):
        self.cut = inputs[:, self.column].mean()
        self.classes_ = np.unique(outcomes)
        return self

    def predict_proba(self, inputs):
        chance = 1 / (1 + np.exp(self.cut - inputs[:, self.column]))
        return np.column_stack([1 - chance, chance])

    def predict(self, inputs):
        return self.classes_[self.predict_proba(inputs).argmax(axis=1)]


def errors(outcomes, chances):
    try:
        return 1 - float(tb.accuracy(outcomes, chances))
    except ValueError:
        return 1.0


generator = np.random.default_rng(0)
X = generator.normal(size=(150, 2))
y = (X[:, 0] + generator.normal(size=150) > 0).astype(int)
models = {"signal": Threshold(0), "noise": Threshold(1), "logistic": tb.Logistic()}
scoring = ["accuracy", tb.Metric(errors, higher_is_better=False)]
print(tb.compare(models, X, y, scoring=scoring, draws=5, store=".thornbench").to_json())
