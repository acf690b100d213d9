"""A study as named steps that feed each other: its definition, its schedule, and running it in this process."""
