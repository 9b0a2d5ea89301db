"""Models against the lab's own samples: before a swap, and day by day."""
