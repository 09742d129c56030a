def search(best, rng):
    pass
