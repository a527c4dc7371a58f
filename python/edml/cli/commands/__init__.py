"""One module per command. Each defines `run_command(config)` and is imported on demand."""
