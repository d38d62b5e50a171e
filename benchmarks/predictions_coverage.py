"""How often the 95% intervals of `tb.compare_predictions` hold the truth, which is known in closed form."""

import argparse
from dataclasses import dataclass

import numpy as np
from evidence import markdown
from scipy.special import expit, ndtr

import thornbench as tb

RESAMPLES = 200
SHARED = 0.7  # of the variance of a model's noise, which every model has alike
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(21)


@dataclass(frozen=True)
class World:
    """Two models, whose margins for an event and a non-event are `skills` SDs apart.

    A continuous outcome is missed with an SD of 1 / skill. Each seed's skill is off by a factor of about `seed_sd`.
    A fifth of the noise is the group's, and so is a part of the event rate. Groups' sizes have `size_sd` in logs.
    """

    rows: int
    events: int
    skills: tuple[float, float] = (1.2, 1.4)
    groups: int = 0
    size_sd: float = 0.0
    seeds: int = 1
    seed_sd: float = 0.0

    def sample(self, generator):
        """The groups, the events, and each model's skill and noise, as seeds x 1 and seeds x rows."""
        groups, rate = self._groups(generator), self.events / self.rows
        rates = rate * generator.uniform(0.5, 1.5, self.groups)[groups] if self.groups else rate

        def noise(*leading):
            own = generator.normal(size=(*leading, self.rows))
            if not self.groups:
                return own
            return np.sqrt(0.8) * own + np.sqrt(0.2) * generator.normal(size=(*leading, self.groups))[..., groups]

        shared, models = np.sqrt(SHARED) * noise(), {}
        for name, skill in zip("ab", self.skills, strict=True):
            own = np.sqrt(1 - SHARED) * (np.sqrt(0.7) * noise() + np.sqrt(0.3) * noise(self.seeds))
            models[name] = skill * np.exp(self.seed_sd * generator.normal(size=(self.seeds, 1))), shared + own
        return groups, (generator.random(self.rows) < rates).astype(int), models

    def truth(self, metric):
        """Each model's score on endless rows, averaged over endless seeds."""
        skill, rate = np.outer(self.skills, np.exp(self.seed_sd * NODES)), self.events / self.rows
        found, false_alarms = ndtr(skill / 2), ndtr(-skill / 2)
        scores = {
            "auroc": ndtr(skill / np.sqrt(2)),
            "f1": 2 * rate * found / (rate + rate * found + (1 - rate) * false_alarms),
            "rmse": 1 / skill,
        }
        return scores[metric] @ WEIGHTS / WEIGHTS.sum()

    def _groups(self, generator):
        if not self.groups:
            return None
        shares = np.exp(self.size_sd * generator.normal(size=self.groups))
        return np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(self.rows) + 0.5) / self.rows)


WORLDS = {
    "1,000 rows, 200 events": World(1000, 200),
    "300 rows, 30 events": World(300, 30),
    "The same, AUROC 0.97": World(300, 30, (2.6, 2.8)),
    "200 rows, 10 events, AUROC 0.97": World(200, 10, (2.6, 2.8)),
    "600 rows, 60 events, 60 equal groups": World(600, 60, groups=60),
    "1,000 rows, 200 events, 20 log-normal groups": World(1000, 200, groups=20, size_sd=1),
    "600 rows, 60 events, 40 log-normal groups": World(600, 60, groups=40, size_sd=1.3),
    "1,000 rows, 200 events, 6 equal groups": World(1000, 200, groups=6),
    "300 rows, 30 events, 3 alike seeds": World(300, 30, seeds=3),
    "300 rows, 30 events, 3 seeds 10% apart": World(300, 30, seeds=3, seed_sd=0.1),
    "1,000 rows, 200 events, 3 seeds 10% apart": World(1000, 200, seeds=3, seed_sd=0.1),
}


def coverage(world, trials, root_seed=0):
    """For each metric, the shares of levels' and of differences' intervals that hold the truth."""
    generator, held = np.random.default_rng(root_seed), {"auroc": [], "f1": [], "rmse": []}
    for trial in range(trials):
        groups, events, models = world.sample(generator)
        chances = {name: expit(skill * (events - 0.5) + noise) for name, (skill, noise) in models.items()}
        values = {name: events + noise / skill for name, (skill, noise) in models.items()}
        for predictions, scoring in ((chances, ["auroc", "f1"]), (values, ["rmse"])):
            claims = {name: {"model": "b", "beats": "a", "metric": name} for name in scoring}
            options = {"groups": groups, "claims": claims, "resamples": RESAMPLES, "root_seed": trial}
            results = tb.compare_predictions(predictions, events, scoring=scoring, **options)
            for name in scoring:
                a, b = world.truth(name)
                estimates = [level.estimate for level in results.levels if level.metric.name == name]
                estimates.append(results.claims[name].estimate)
                truths = (a, b, a - b if name == "rmse" else b - a)
                held[name].append(
                    [each.low <= truth <= each.high for each, truth in zip(estimates, truths, strict=True)]
                )
    return {name: (np.mean(np.array(each)[:, :2]), np.mean(np.array(each)[:, 2])) for name, each in held.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    rows = [
        [name, *(f"{level:.1%}, {difference:.1%}" for level, difference in coverage(world, trials).values())]
        for name, world in WORLDS.items()
    ]
    print(markdown(["Test set", "AUROC: a level, a difference", "F1", "RMSE"], rows))
