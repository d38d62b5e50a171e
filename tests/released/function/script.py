from sklearn.metrics import average_precision_score
from sklearn.tree import DecisionTreeClassifier

import thornbench as tb


def world(generator):
    def sample(noise):
        inputs = generator.normal(size=(200, 3))
        return inputs, inputs[:, 0] + noise * generator.normal(size=200) > 0

    return sample(0.5), sample(0.5), sample(2)


def make(seed):
    return DecisionTreeClassifier(max_depth=3, splitter="random", random_state=seed)


print(tb.Study(data=world, model=make, metric=average_precision_score, seeds=3).run().to_json())
