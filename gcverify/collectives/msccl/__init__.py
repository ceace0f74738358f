"""MSCCL programs: concurrent thread blocks, with no rounds."""
