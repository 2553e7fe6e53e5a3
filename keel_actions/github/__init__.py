"""Job summaries, annotations and GitHub's API."""
