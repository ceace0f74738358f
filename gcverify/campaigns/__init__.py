"""Campaigns: many searches from one recipe, on local processes or on a Dask cluster."""
