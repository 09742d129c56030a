"""Benchmarks: the asv suite, and races against other libraries for speed and quality."""
