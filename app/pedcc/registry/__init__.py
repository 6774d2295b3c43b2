"""Every SQL query. The same code runs on SQLite and PostgreSQL."""
