"""The `intently` command. Commands import late, so that `--help` is quick."""
