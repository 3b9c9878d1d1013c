"""The wiring table, and what runs it: in one process, or as several."""
