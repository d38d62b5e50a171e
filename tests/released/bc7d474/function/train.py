import random


def run(draw, seed):
    noise = random.Random(100 * draw + seed)
    return {"new": noise.gauss(0.8, 0.01), "old": noise.gauss(0.78, 0.01)}
