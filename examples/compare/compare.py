"""Which of three classifiers is best on scikit-learn's breast cancer table?"""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import thornbench as tb

models = {
    "boosting": HistGradientBoostingClassifier(),
    "linear": make_pipeline(StandardScaler(), LogisticRegression()),
    "tree": DecisionTreeClassifier(),
}
print(tb.compare(models, *load_breast_cancer(return_X_y=True), scoring="roc_auc", draws=20))
