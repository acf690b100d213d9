"""Doing the work: the runner, its compute process, and the two ways of waking it."""
