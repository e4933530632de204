"""The ways of running a model: three command-line programs and one HTTP API."""
