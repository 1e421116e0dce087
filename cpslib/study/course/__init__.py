"""What the course's notebooks import: simulators, the exercises' checks, and `submit`."""
