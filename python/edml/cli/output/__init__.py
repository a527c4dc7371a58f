"""Result files, the text summary and messages on standard error."""
