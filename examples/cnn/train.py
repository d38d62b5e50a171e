"""Does training on shifted copies of images help a small CNN with digits that are off centre?"""

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

IMAGES, LABELS = load_digits(return_X_y=True)
TRAIN = 1200  # of 1,797, as study.yml says


def run(draw, seed):
    """The draw decides the split, and the seed decides the rest."""
    torch.set_num_threads(1)
    images, labels = torch.tensor(IMAGES / 16).float().view(-1, 1, 8, 8), torch.tensor(LABELS)
    train, test = np.split(np.random.default_rng(draw).permutation(len(labels)), [TRAIN])
    tests = {"centred": images[test], "off_centre": images[test].roll(1, dims=3)}
    records = []
    for name, reach in (("plain", 0), ("augmented", 1)):
        network = fit(images[train], labels[train], reach, seed)
        for where, inputs in tests.items():
            accuracy = (network(inputs).argmax(1) == labels[test]).float().mean()
            records.append({"model": name, "test": where, "score": accuracy})
    return records


def fit(images, labels, reach, seed):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = nn.Sequential(nn.Conv2d(1, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 36, 10))
        optimiser = torch.optim.Adam(network.parameters(), lr=0.01)
        for _ in range(10):
            for rows in torch.randperm(len(labels)).split(64):
                batch = images[rows].roll(int(torch.randint(-reach, reach + 1, ())), dims=3)
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(batch), labels[rows]).backward()
                optimiser.step()
    return network
