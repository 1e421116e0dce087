"""Running the paper's detector so that a lesson can look inside it."""
