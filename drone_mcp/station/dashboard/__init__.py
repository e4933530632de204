"""The operator's page: static files that the station serves as they are."""
