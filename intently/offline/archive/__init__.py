"""Every event that the shop has given us, as Parquet parts."""
