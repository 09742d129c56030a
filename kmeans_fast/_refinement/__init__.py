"""Ways out of the local minimum that Lloyd's iteration stops in."""
