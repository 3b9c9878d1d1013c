"""Environment variables for a process that is about to import NumPy."""

# Our matrices are tiny. A thread pool behind them only spins, and takes a core to do it.
ONE_BLAS_THREAD = {"MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
