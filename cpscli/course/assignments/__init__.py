"""The graded assignments: one module for each week, their release and their grading."""
