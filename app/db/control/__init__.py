"""What steers the service: its state, configuration, jobs, versions and pending imports."""
