"""The pages that gather from the others, the explorers, and the notebooks to download."""
