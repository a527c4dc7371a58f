"""Readers and writers for CSV, TSV, Excel, Parquet and .npy files."""
