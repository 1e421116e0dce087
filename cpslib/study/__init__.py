"""What the lessons import: pages, the figures' style, and the exercises' checks."""
