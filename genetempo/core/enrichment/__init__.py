"""Testing gene sets for over-representation."""
