"""Colour quantisation and segmentation of a photograph. It needs scikit-learn and Pillow.

The photograph is scikit-learn's china.jpg, by danielbuechele on Flickr, under CC BY 2.0.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

import kmeans_fast as kf

POSITION_WEIGHT = 1.0  # the picture's width counts as much as the step from black to white

image = load_sample_image("china.jpg").astype(np.float32) / 255
height, width, _ = image.shape
pixels = image.reshape(-1, 3)
pictures = {"original": pixels}

for k in 4, 16:
    model = kf.KMeans(k, random_state=0).fit(pixels)
    pictures[f"{k} colours"] = model.cluster_centers_[model.labels_]
    print(f"{k} colours: RMS error {255 * np.sqrt(model.inertia_ / pixels.size):.1f} of 255")

# With its position among its features, a pixel joins others that are near it as well as like it.
positions = np.indices((height, width), np.float32).reshape(2, -1).T * POSITION_WEIGHT / width
model = kf.KMeans(8, random_state=0).fit(np.hstack([pixels, positions]))
pictures["8 segments, by colour and position"] = plt.colormaps["Set2"](model.labels_)[:, :3]

figure = plt.figure("photograph", figsize=(7, 5.2), layout="constrained")
for panel, (title, colours) in zip(figure.subplots(2, 2).flat, pictures.items(), strict=True):
    panel.imshow(colours.reshape(image.shape).clip(0, 1))
    panel.set(title=title, xticks=[], yticks=[])
plt.show()
