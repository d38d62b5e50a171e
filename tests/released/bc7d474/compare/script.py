import numpy as np

import thornbench as tb
from thornbench import Dataset, Metric, Sample, accuracy


class Threshold:
    """It has no package's version in its state, so its fingerprint is the same on every install."""

    def __init__(self, column):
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
    return 1 - float(accuracy(outcomes, chances))


class World:
    def draw(self, streams):
        inputs = np.random.default_rng(streams.draw).normal(size=(2, 80, 2))
        train, test = (Dataset(each, each.sum(axis=1) > 0) for each in inputs)
        return Sample(train, {"held_out": test})


generator = np.random.default_rng(0)
X = generator.normal(size=(150, 2))
y = (X[:, 0] + generator.normal(size=150) > 0).astype(int)
models = {"signal": Threshold(0), "noise": Threshold(1), "logistic": tb.Logistic()}
resplits = tb.compare(models, X, y, scoring=["accuracy", "roc_auc"], draws=6)
folds = tb.compare(models, X, y, scoring="neg_log_loss", folds=5, draws=5)
own = tb.Study(data=World(), models=models, metric=Metric(errors, higher_is_better=False), seeds=1).run()
print(f"[{resplits.to_json()}, {folds.to_json()}, {own.to_json()}]")
