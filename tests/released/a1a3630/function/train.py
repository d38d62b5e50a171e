import json
import random
from pathlib import Path


def run(draw, seed):
    noise = random.Random(100 * draw + seed)
    levels = json.loads(Path("levels.json").read_text())
    return {model: noise.gauss(level, 0.01) for model, level in levels.items()}
