"""What a training loop needs: the worker's `Encoder`, and the master's `Decoder`."""
