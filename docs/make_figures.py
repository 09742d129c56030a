"""Run the examples and save their figures in docs/figures."""

import runpy
import warnings
from io import BytesIO
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import kmeans_fast as kf

DOCS = Path(__file__).parent
N_COLOURS = 128  # a palette keeps the files small

plt.switch_backend("agg")
warnings.filterwarnings("ignore", ".*non-interactive")
for example in sorted((DOCS.parent / "examples").glob("*.py")):
    runpy.run_path(str(example))
for figure in map(plt.figure, plt.get_fignums()):
    figure.savefig(drawn := BytesIO(), dpi=80)
    pixels = np.asarray(Image.open(drawn).convert("RGB"))
    palette = kf.KMeans(N_COLOURS, random_state=0).fit(pixels.reshape(-1, 3))
    image = Image.fromarray(palette.labels_.astype(np.uint8).reshape(pixels.shape[:2]))
    image.putpalette(palette.cluster_centers_.round().astype(np.uint8).tobytes())
    image.save(DOCS / "figures" / f"{figure.get_label()}.png", optimize=True)
