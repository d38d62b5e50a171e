import json
import random
import sys

noise = random.Random(int(sys.argv[1]))
print(json.dumps({"new": noise.gauss(2.0, 0.1), "old": noise.gauss(2.3, 0.1)}))
