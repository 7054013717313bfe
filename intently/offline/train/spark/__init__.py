"""Running the training's aggregations on a Spark cluster."""
