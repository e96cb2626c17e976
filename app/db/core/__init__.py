"""Connections, transactions and bulk statements, alike on SQLite and PostgreSQL."""
