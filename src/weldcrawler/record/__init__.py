"""A run's storage: its SQLite database and its bag."""
