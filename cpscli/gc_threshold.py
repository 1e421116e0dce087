"""The garbage collector's threshold, for the command and for the processes of a build."""

# In allocations. At the default, the garbage collector runs many times while libraries load.
GC_THRESHOLD = 100_000
GC_THRESHOLD_CODE = f"import gc; gc.set_threshold({GC_THRESHOLD})"
