import json
import random
import sys
from pathlib import Path

noise = random.Random(int(sys.argv[1]))
level = float(Path("data/level.txt").read_text())
print(json.dumps({"new": noise.gauss(level, 0.1), "old": noise.gauss(level + float(sys.argv[2]), 0.1)}))
