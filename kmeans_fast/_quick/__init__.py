"""The parts of `MiniBatchKMeans` and `BisectingKMeans`."""
