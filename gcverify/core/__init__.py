"""What every layer uses: errors, the budget, threads, kernels and bit masks."""
