"""The exercises' checks, a module for each lesson. Each is named after the function it checks."""
