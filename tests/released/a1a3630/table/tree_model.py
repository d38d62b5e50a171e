from sklearn.tree import DecisionTreeClassifier


def make(seed):
    return DecisionTreeClassifier(max_depth=3, splitter="random", random_state=seed)
