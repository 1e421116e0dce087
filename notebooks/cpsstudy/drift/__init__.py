"""What the chapters on drift share."""
