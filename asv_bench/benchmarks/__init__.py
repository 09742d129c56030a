"""The asv suite. asv imports nothing outside this package, so the shared helpers live here too."""
