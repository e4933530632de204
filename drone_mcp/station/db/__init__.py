"""The database: its tables, migrations and writes."""
