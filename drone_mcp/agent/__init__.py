"""The drone agent: a headless worker that runs an LLM on the station's tasks."""
