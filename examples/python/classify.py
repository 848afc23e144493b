"""Draws a disc, and prints the class that the demo model gives it: 0, the circle.

python classify.py ../shapes.tflite
"""

import sys

import numpy as np

import veery

y, x = np.ogrid[-24:24, -24:24]
picture = np.zeros((1, 48, 48, 3), np.uint8)
picture[0, x * x + y * y < 20 * 20, 0] = 255

(scores,) = veery.load(sys.argv[1])(picture)
print(f"class {scores.argmax()}, score {scores.max():.2f}")
